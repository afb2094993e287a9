#include "compiler/quantize/search/roundings.h"

#include <algorithm>

namespace vtakit::quantize {
namespace {

// Whether the node only moves data to `result` that is on its grid already.
bool keeps_grid(const Graph& graph, const Plan& plan, const Node& node, ValueId result) {
  const auto grid_of = [&](ValueId id) {
    return plan.activations.contains(id) ? plan.activations.at(id).grid_of : kNoValue;
  };
  return (node.op == "Concat" || only_moves_data(node)) && grid_of(result) != kNoValue &&
         std::ranges::all_of(data_inputs(graph, node),
                             [&](ValueId id) { return grid_of(id) == grid_of(result); });
}

// The nodes that compute a tensor from rounded ones, from the first.
std::vector<int> layer_of(const Graph& graph, const Uses& uses, const Plan& plan, ValueId id) {
  std::vector<int> layer;
  while (plan.results.contains(id)) {
    layer.insert(layer.begin(), uses.producer(id));
    const std::vector<ValueId> inputs = data_inputs(graph, graph.nodes[layer.front()]);
    const auto inner =
        std::ranges::find_if(inputs, [&](ValueId input) { return !plan.activations.contains(input); });
    id = inner != inputs.end() ? *inner : kNoValue;
  }
  return layer;
}

}  // namespace

std::vector<Rounding> roundings_of(const Graph& graph, const Plan& plan) {
  const Uses uses(graph);
  std::vector<Rounding> roundings;
  for (const auto& [id, activation] : plan.activations) {
    Rounding& rounding = roundings.emplace_back(Rounding{id, layer_of(graph, uses, plan, id)});
    rounding.is_exact =
        rounding.layer.size() == 1 && keeps_grid(graph, plan, graph.nodes[rounding.layer[0]], id);

    for (std::vector pending{id}; !pending.empty();) {
      const ValueId read = pending.back();
      pending.pop_back();
      for (const int reader : uses.consumers(read)) {
        const Node& node = graph.nodes[reader];
        if (!plan.quantizes(node) || !rounding.readers.insert(reader).second) continue;
        std::ranges::copy_if(node.outputs, std::back_inserter(pending),
                             [&](ValueId result) { return keeps_grid(graph, plan, node, result); });
      }
    }
  }
  return roundings;
}

}  // namespace vtakit::quantize
