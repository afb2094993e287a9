// Decides which nodes compute on integers, and which tensors are rounded.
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

// A mask that adds this to a score, or less, is meant to hide it.
inline constexpr double kMaskedOut = -1000;

// Whether a grid has zero at its middle, which spares a product of two activations some of its steps.
enum class Symmetry : uint8_t { kNone, kIfCheap, kAlways };

// A tensor that is rounded. It may be a constant that is added to one, such as a position embedding.
struct Activation {
  // The activation whose grid it takes: itself, unless its elements are only moved from or to there.
  ValueId grid_of = kNoValue;
  // False before the first product, after the last and for attention's scores, where the extreme values are
  // the ones that matter.
  bool may_clip = false;
  Symmetry symmetry = Symmetry::kNone;
};

struct Plan {
  std::set<ValueId> results;  // Of the quantised nodes.
  std::map<ValueId, Activation> activations;
  // For each mask, the scores that it is added to.
  std::map<ValueId, std::vector<ValueId>> masks;
  // A Concat's input and its result, whose grids may be coarser as one, but spare a copy.
  std::vector<std::pair<ValueId, ValueId>> joinable;

  bool quantizes(const Node& node) const { return results.contains(node.outputs[0]); }
};

bool is_one_of(const Node& node, std::initializer_list<std::string_view> ops);
// LayerNormalization or RMSNormalization.
bool is_normalisation(const Node& node);
// Whether a quantised node's results are elements of its first input, and so can keep their grid.
bool only_moves_data(const Node& node);
// The float32 inputs that hold data, and not a constant or a parameter.
std::vector<ValueId> data_inputs(const Graph& graph, const Node& node);

// The layers that shell patterns name. A pattern that names none stands for itself.
Texts layers_named_by(const Graph& graph, std::span<const std::string> patterns);

// Fails on a name that is no layer's, and if there is nothing to quantise.
Plan make_plan(const Graph& graph, std::span<const std::string> float_layers);

}  // namespace vtakit::quantize
