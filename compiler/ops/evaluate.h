// Runs nodes and graphs on the kernel interpreter: slowly, but with no code generator.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/graph/graph.h"

namespace vtakit::ops {

// The graph's outputs for these inputs.
std::vector<Tensor> evaluate(const Graph& graph, const std::vector<Tensor>& inputs);

enum class Folding : uint8_t {
  // Placement recognises quantised weights by their DequantizeLinear, so that stays.
  kKeepDequantize,
  kEverything,
};

// If the node's outputs can be known now, and should be, makes them constants: the node is then to be
// dropped.
bool try_fold(Graph& graph, const Node& node, Folding folding);

}  // namespace vtakit::ops
