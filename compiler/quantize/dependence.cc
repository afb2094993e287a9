#include "compiler/quantize/dependence.h"

#include <algorithm>
#include <ranges>

namespace vtakit::quantize {
namespace {

bool reads_elements(const Node& node) { return node.op != "Shape" && node.op != "Size"; }

}  // namespace

std::set<ValueId> values_after(const Graph& graph, const NodeTest& test) {
  std::set<ValueId> after;
  for (const Node& node : graph.nodes) {
    if (test(node) || (reads_elements(node) && holds_any(after, node.inputs)))
      after.insert(node.outputs.begin(), node.outputs.end());
  }
  return after;
}

std::set<ValueId> values_before(const Graph& graph, const NodeTest& test) {
  std::set<ValueId> before;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (test(node) || (reads_elements(node) && holds_any(before, node.outputs)))
      before.insert(node.inputs.begin(), node.inputs.end());
  }
  return before;
}

bool holds_any(const std::set<ValueId>& set, const std::vector<ValueId>& ids) {
  return std::ranges::any_of(ids, [&](ValueId id) { return id != kNoValue && set.contains(id); });
}

}  // namespace vtakit::quantize
