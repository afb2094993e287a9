// Finds the channels that can be multiplied by a positive factor at no cost: the weights that compute them
// apply it, the nodes between pass it on, and the weights that read them undo it.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "compiler/quantize/plan.h"

namespace vtakit::quantize {

// An index into a list of factors. Channels that are added together share one.
using FactorId = int;
// The factor of channels that must stay as they are.
inline constexpr FactorId kPinned = 0;

struct Channels {
  int64_t axis = 0;
  std::vector<FactorId> factors;
};

struct FreeChannels {
  FactorId factor_count = 1;
  std::map<ValueId, Channels> tensors;  // Those with a channel that is not pinned.
  // Biases and gains that take the factors of their node's result: that result, and the constant's position.
  std::vector<std::pair<ValueId, int>> channel_constants;
};

// `sized` is the graph with the sizes of the samples.
FreeChannels find_free_channels(const Graph& graph, const Graph& sized, const Plan& plan);

// The graph computes the same as before, provided that no factor takes a channel past a Clip's bound.
void apply_factors(const FreeChannels& channels, const Reals& factors, Graph& graph);

}  // namespace vtakit::quantize
