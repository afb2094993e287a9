#include "compiler/ops/operators.h"

#include <algorithm>

#include "compiler/ops/definition.h"

namespace vtakit::ops {
namespace {

using Goal = Definition::Goal;

std::vector<TensorType> if_types(const Node& node) {
  require(node.subgraphs.size() == 2 && node.subgraphs[0].outputs.size() == node.outputs.size() &&
              node.subgraphs[1].outputs.size() == node.outputs.size(),
          "it needs two branches of {} outputs each", node.outputs.size());
  const Graph& taken = node.subgraphs[0];
  const Graph& other = node.subgraphs[1];
  std::vector<TensorType> types;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    types.push_back(common_type(taken.type(taken.outputs[i]), other.type(other.outputs[i])));
  }
  return types;
}

std::vector<TensorType> loop_types(const Node& node) {
  const size_t carried = carried_count(node);
  require(node.subgraphs.size() == 1 && node.subgraphs[0].inputs.size() >= 2 + carried &&
              node.subgraphs[0].outputs.size() == 1 + node.outputs.size(),
          "it needs a body that carries {} values", carried);
  const Graph& body = node.subgraphs[0];
  std::vector<TensorType> types;
  for (size_t i = 0; i < carried; ++i) types.push_back(body.type(body.inputs[2 + i]));
  for (size_t i = carried; i < node.outputs.size(); ++i) {
    TensorType& stack = types.emplace_back(body.type(body.outputs[1 + i]));
    require(stack.rank() < kMaxRank, "its output has {} axes, past the limit of {}", stack.rank() + 1,
            kMaxRank);
    stack.shape.insert(stack.shape.begin(), kDynamic);
  }
  return types;
}

}  // namespace

std::vector<TensorType> infer_types(const Graph& graph, const Node& node) {
  if (node.op == "If") return if_types(node);
  if (node.op == "Loop") return loop_types(node);
  return Definition(graph, node, Goal::kTypes).output_types();
}

TensorType common_type(const TensorType& a, const TensorType& b) {
  if (a.dtype != b.dtype || a.rank() != b.rank()) {
    fail("one value may be {} or {}: only its sizes may vary at run time, not its rank or element type",
         to_string(a), to_string(b));
  }
  TensorType common = a;
  for (int64_t axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] != b.shape[axis]) common.shape[axis] = kDynamic;
  }
  return common;
}

bool is_view(const Node& node) {
  const Operator* entry = find_operator(node.op);
  return entry != nullptr && entry->is_view;
}

kernel::Kernel make_kernel(const Graph& graph, const Node& node) {
  return Definition(graph, node, Goal::kKernel).finish();
}

std::optional<kernel::Kernel> make_shape_function(const Graph& graph, const Node& node) {
  const bool is_static =
      std::ranges::all_of(node.outputs, [&](ValueId id) { return graph.type(id).is_static(); });
  if (is_static && !is_view(node)) return std::nullopt;
  Definition definition(graph, node, Goal::kShapeFunction);
  if (is_static && !definition.checks_at_run_time()) return std::nullopt;
  return definition.finish();
}

int64_t multiply_adds(const Graph& graph, const Node& node) {
  if (find_operator(node.op) != nullptr) return Definition(graph, node, Goal::kTypes).multiply_adds();
  double most = 0;
  for (const Graph& subgraph : node.subgraphs) {
    double sum = 0;
    for (const Node& inner : subgraph.nodes) sum += static_cast<double>(multiply_adds(subgraph, inner));
    most = std::max(most, sum);
    // Placement marks an If whose second branch only guards against unusual inputs.
    if (node.attributes.flag("rare_else")) break;
  }
  const int64_t trips = node.op == "Loop" ? trip_count(graph, node).value_or(1) : 1;
  // Loops nest, so their count could pass any integer. It stops at the limit for one operator.
  return static_cast<int64_t>(std::min(most * static_cast<double>(trips), 0x1p48));
}

std::optional<int64_t> trip_count(const Graph& graph, const Node& loop) {
  const Tensor* starts = graph.constant(loop.inputs[1]);
  if (starts != nullptr && starts->as_int(0) == 0) return 0;
  // Exporters give a while loop the largest integer of either width.
  const Tensor* trips = graph.constant(loop.inputs[0]);
  if (trips == nullptr || trips->as_int(0) >= INT32_MAX) return std::nullopt;
  return std::max<int64_t>(trips->as_int(0), 0);
}

}  // namespace vtakit::ops
