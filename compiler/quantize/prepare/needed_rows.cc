// Picks a token as early as the nodes before the pick allow.
#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "compiler/ops/attribute_values.h"
#include "compiler/ops/builder.h"
#include "compiler/quantize/filters.h"
#include "compiler/quantize/plan.h"
#include "compiler/quantize/prepare/prepare.h"
#include "compiler/vta/capabilities/capabilities.h"

namespace vtakit::quantize {
namespace {

// Rows lie along the last axis but one.
bool has_rows(const Graph& sized, ValueId id) {
  return id != kNoValue && sized.type(id).rank() >= 2 && sized.type(id).shape.end()[-2] > 1;
}

// The row that a Gather takes, which counts from the back if it is negative.
std::optional<int64_t> picked_row(const Graph& graph, const Node& node) {
  const Tensor* index = node.op == "Gather" ? graph.constant(node.inputs[1]) : nullptr;
  if (index == nullptr || index->count() != 1) return std::nullopt;
  const int64_t rank = graph.type(node.inputs[0]).rank();
  return ops::axis_in(rank, node.attributes.integer("axis", 0)) == rank - 2 ? std::optional(index->as_int(0))
                                                                            : std::nullopt;
}

// How many of the node's first inputs give each row of its result from that row alone.
size_t row_wise_inputs(const Graph& graph, const Node& node) {
  if (node.outputs.size() != 1) return 0;
  if (is_normalisation(node)) {
    const int64_t rank = graph.type(node.inputs[0]).rank();
    return ops::axis_in(rank, node.attributes.integer("axis", -1)) == rank - 1 ? node.inputs.size() : 0;
  }
  if (node.op == "MatMul") return filters_of(graph, node) ? 1 : 0;
  return placement::is_element_wise(node) ? node.inputs.size() : 0;
}

// The results of which every reader needs the same single row, and that row.
std::map<ValueId, int64_t> needed_rows(const Graph& graph, const Graph& sized) {
  const Uses uses(graph);
  std::map<ValueId, int64_t> rows;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    const ValueId id = node.outputs[0];
    if (row_wise_inputs(graph, node) == 0 || !has_rows(sized, id) || uses.is_output(id)) continue;
    const auto row_read_by = [&](int index) {
      const Node& reader = graph.nodes[index];
      return rows.contains(reader.outputs[0]) ? rows.at(reader.outputs[0]) : picked_row(graph, reader);
    };
    const auto wanted = uses.consumers(id) | std::views::transform(row_read_by);
    if (!wanted.empty() && wanted[0] && std::ranges::count(wanted, wanted[0]) == std::ssize(wanted))
      rows[id] = *wanted[0];
  }
  return rows;
}

}  // namespace

void compute_only_needed_rows(Graph& graph, const Graph& sized) {
  const std::map<ValueId, int64_t> rows = needed_rows(graph, sized);
  Builder build(graph);
  build.folding();
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (const auto row = rows.find(node.outputs[0]); row != rows.end()) {
      for (ValueId& id : std::span(node.inputs).first(row_wise_inputs(graph, node))) {
        if (rows.contains(id) || !has_rows(sized, id)) continue;
        id = build.named(node.name + "/row").add("Gather", {id, build.ints({row->second})}, {{"axis", -2}});
      }
      graph.values[node.outputs[0]].type.shape.end()[-2] = 1;
    } else if (rows.contains(node.input(0))) {
      const TensorType& index = graph.type(node.inputs[1]);
      node.inputs[1] = build.constant(Tensor(index.dtype, index.shape));
    }
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace vtakit::quantize
