// Lists the places where a plan loses something, and the nodes that would have to stay in float to spare it.
#pragma once

#include <set>
#include <vector>

#include "compiler/quantize/plan.h"

namespace vtakit::quantize {

// A tensor that is rounded, along with the weights of the layer that computes it.
struct Rounding {
  ValueId tensor = kNoValue;
  // The nodes of that layer, as indices, from the first. None if the tensor is an input or comes from float.
  std::vector<int> layer;
  // The quantised nodes that read it, directly or through nodes that only move data.
  std::set<int> readers;
  // The layer only moves data that is on this grid already, so nothing is lost.
  bool is_exact = false;
};

// One for each of the plan's activations.
std::vector<Rounding> roundings_of(const Graph& graph, const Plan& plan);

}  // namespace vtakit::quantize
