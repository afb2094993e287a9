#include "compiler/quantize/search/roundings.h"

#include <algorithm>

namespace vtakit::quantize {
namespace {

bool keeps_grid(const Graph& graph, const Plan& plan, const Node& node) {
  const auto result = plan.activations.find(node.outputs[0]);
  return result != plan.activations.end() && std::ranges::all_of(data_inputs(graph, node), [&](ValueId id) {
           return plan.activations.contains(id) && plan.activations.at(id).grid_of == result->second.grid_of;
         });
}

}  // namespace

std::vector<Rounding> roundings_of(const Graph& graph, const Plan& plan) {
  const Uses uses(graph);
  std::vector<Rounding> roundings;
  for (const auto& [id, activation] : plan.activations) {
    Rounding& rounding = roundings.emplace_back(Rounding{.tensor = id});
    for (ValueId inner = id;
         plan.results.contains(inner) && (inner == id || !plan.activations.contains(inner));) {
      rounding.layer.insert(rounding.layer.begin(), uses.producer(inner));
      inner = data_inputs(graph, graph.nodes[uses.producer(inner)]).front();
    }
    rounding.is_exact = rounding.layer.size() == 1 && keeps_grid(graph, plan, graph.nodes[rounding.layer[0]]);

    for (std::vector pending{id}; !pending.empty();) {
      const ValueId read = pending.back();
      pending.pop_back();
      for (const int reader : uses.consumers(read)) {
        const Node& node = graph.nodes[reader];
        if (plan.quantizes(node) && rounding.readers.insert(reader).second && keeps_grid(graph, plan, node))
          pending.push_back(node.outputs[0]);
      }
    }
  }
  return roundings;
}

}  // namespace vtakit::quantize
