// Decides which nodes compute on 8-bit data, and which tensors are rounded.
//
// Convolutions and matrix products are quantised, and so is what leads from one of them to another through
// nodes that the accelerator's capabilities accept. Nothing is rounded inside what placement makes one layer
// or one table.
#pragma once

#include <initializer_list>
#include <map>
#include <set>
#include <span>
#include <string_view>

#include "compiler/graph/graph.h"

namespace vtakit::quantize {

// A tensor that is rounded to 8 bits.
struct Activation {
  // The activation whose grid it takes: itself, unless its elements are only moved from or to there.
  ValueId grid_of = kNoValue;
  // False before the first product and after the last, where the extreme values are the ones that matter.
  bool may_clip = false;
};

struct Plan {
  std::set<ValueId> results;  // Of the quantised nodes.
  std::map<ValueId, Activation> activations;

  bool quantizes(const Node& node) const { return results.contains(node.outputs[0]); }
};

bool is_one_of(const Node& node, std::initializer_list<std::string_view> ops);
// The float32 inputs that hold data, and not a constant or a parameter.
std::vector<ValueId> data_inputs(const Graph& graph, const Node& node);

// Fails on a name that is no layer's, and if there is nothing to quantise.
Plan make_plan(const Graph& graph, std::span<const std::string> float_layers);

}  // namespace vtakit::quantize
