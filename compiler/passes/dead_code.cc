#include <algorithm>
#include <ranges>

#include "compiler/passes/passes.h"

namespace vtakit {

void remove_dead_code(Graph& graph) {
  std::vector<bool> live(graph.values.size());
  const auto is_live = [&](ValueId id) { return id != kNoValue && live[id]; };
  for (const ValueId id : graph.outputs) live[id] = true;

  std::vector<Node> kept;
  for (Node& node : std::views::reverse(graph.nodes)) {
    if (std::ranges::none_of(node.outputs, is_live)) continue;
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) live[id] = true;
    }
    for (Graph& subgraph : node.subgraphs) remove_dead_code(subgraph);
    kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);

  for (size_t id = 0; id < live.size(); ++id) {
    if (!live[id]) graph.values[id].constant.reset();
  }
}

}  // namespace vtakit
