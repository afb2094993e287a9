// What one node does to the range of its inputs, and to an error in them.
#pragma once

#include <functional>

#include "compiler/vta/grids/products.h"

namespace vtakit::grids {

struct Transfer {
  struct Term {
    ValueId input;
    // The most that an element of the result moves when each of this input's moves by 1.
    double slope;
  };

  // Of the first output. It holds zero, which is what a product pads with.
  Range range;
  std::vector<Term> terms;
};

using RangeOf = std::function<Range(ValueId)>;

bool is_finite(Range range);
// The largest magnitude.
double peak(Range range);
// The least range that holds both, and zero. What is not a number gives the unbounded one.
Range hull(Range a, Range b = {0, 0});

Transfer transfer_of(const LinearLayer& layer, const RangeOf& range_of);
// None for an operator whose slope has no known bound.
std::optional<Transfer> transfer_of(const Constants& constants, const Uses& uses, const Node& node,
                                    const RangeOf& range_of);

}  // namespace vtakit::grids
