// Turns a function from one quantised tensor to another, element by element, into a lookup table.
#pragma once

#include <optional>
#include <vector>

#include "compiler/vta/capabilities/capabilities.h"

namespace vtakit::placement {

// Element-wise nodes that read nothing but `input`, one another, and constants of one element.
struct Chain {
  ValueId input = kNoValue;
  std::vector<int> nodes;  // in order
};

// The shortest chain that ends in the given QuantizeLinear. It may fork and join, as x * sigmoid(x) does, and
// may quantise on the way.
std::optional<Chain> element_wise_chain(const Graph& graph, const Uses& uses, const Constants& constants,
                                        int last_node);

// Runs the chain on the interpreter, for each value of its input. For 8 bits, that gives one Lookup. A
// function of 16 bits can only be approximated, so its Lookup holds the values ahead of the last rounding,
// which follows.
std::vector<accel::Stage> tabulate(const Constants& constants, const Chain& chain);

}  // namespace vtakit::placement
