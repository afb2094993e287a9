// Gives products an input of their own where a normalised tensor is also a residual stream.
#include <algorithm>
#include <utility>

#include "compiler/ops/builder.h"
#include "compiler/quantize/filters.h"
#include "compiler/quantize/plan.h"
#include "compiler/quantize/prepare/prepare.h"

namespace vtakit::quantize {

void add_smoothed_copies(Graph& graph) {
  const Graph original = graph;
  const Uses uses(original);
  const auto adds = [&](int reader) { return original.nodes[reader].op == "Add"; };
  Builder build(graph);
  std::map<ValueId, ValueId> copies;
  for (Node& node : std::exchange(graph.nodes, {})) {
    const std::optional<Filters> filters = filters_of(original, node);
    const int producer = filters ? uses.producer(node.inputs[0]) : Uses::kNoNode;
    if (producer != Uses::kNoNode && is_normalisation(original.nodes[producer]) &&
        summed_axis(original, node) == original.type(node.inputs[0]).rank() - 1 &&
        std::ranges::any_of(uses.consumers(node.inputs[0]), adds)) {
      const auto [copy, is_new] = copies.try_emplace(node.inputs[0]);
      if (is_new) {
        const Tensor ones = Tensor::of({filters->inputs}, std::vector<float>(filters->inputs, 1));
        copy->second = build.named(original.nodes[producer].name + "/smooth")
                           .add("Mul", {node.inputs[0], build.constant(ones)});
      }
      node.inputs[0] = copy->second;
    }
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace vtakit::quantize
