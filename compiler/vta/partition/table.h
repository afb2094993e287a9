// Turns a function from one 8-bit tensor to another, element by element, into a lookup table.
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

// Runs the chain on the interpreter, for each value of its input.
accel::Lookup tabulate(const Graph& graph, const Chain& chain);

}  // namespace vtakit::placement
