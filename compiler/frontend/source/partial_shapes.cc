#include "compiler/frontend/source/partial_shapes.h"

#include <algorithm>

#include "compiler/ops/evaluate.h"

namespace vtakit::importer {
namespace {

constexpr int64_t kUnknown = INT64_MIN;

// Whether the node only moves the elements of this input.
bool moves_elements(const Node& node, size_t position) {
  if (node.op == "Concat") return true;
  if (node.op == "Cast") return node.attributes.integer("to") == static_cast<int64_t>(DType::kInt64);
  constexpr std::string_view kMovers[] = {"Gather", "Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze"};
  return position == 0 && std::ranges::count(kMovers, node.op) > 0;
}

Tensor sizes_of(const Graph& graph, const Node& shape_node) {
  Shape sizes = graph.type(shape_node.inputs[0]).shape;
  std::ranges::replace(sizes, kDynamic, kUnknown);
  const int64_t start = shape_node.attributes.integer("start", 0);
  const auto first = sizes.begin() +
                     std::clamp<int64_t>(start < 0 ? start + std::ssize(sizes) : start, 0, std::ssize(sizes));
  const Shape& length = graph.type(shape_node.outputs[0]).shape;
  return Tensor::of<int64_t>(length, {first, first + length[0]});
}

}  // namespace

ValueId PartialShapes::refine(Builder& build, ValueId id) {
  Graph& graph = build.graph();
  if (graph.nodes.empty() || graph.nodes.back().outputs != std::vector{id}) return id;
  const Node& node = graph.nodes.back();

  const bool takes_shape = node.op == "Reshape" || node.op == "ConstantOfShape";
  if (takes_shape && lists_.contains(node.inputs.back())) {
    const Tensor& sizes = lists_.at(node.inputs.back());
    for (int64_t axis = 0; axis < sizes.count(); ++axis) {
      if (sizes.as_int(axis) > 0) graph.values[id].type.shape[axis] = sizes.as_int(axis);
    }
    Shape smallest = graph.type(id).shape;
    std::ranges::replace(smallest, kDynamic, 1);
    element_count(smallest);
    return id;
  }

  const std::optional<Tensor> list = follow(graph, node);
  if (!list) return id;
  if (std::ranges::count(list->values<int64_t>(), kUnknown) == 0) return build.constant(*list);
  lists_.emplace(id, *list);
  return id;
}

// Runs the node on its inputs' lists, as if kUnknown were a size like any other.
std::optional<Tensor> PartialShapes::follow(const Graph& graph, const Node& node) const {
  if (node.op == "Shape") return sizes_of(graph, node);
  constexpr int64_t kMaxListElements = 64;
  const TensorType& result = graph.type(node.outputs[0]);
  if (result.dtype != DType::kInt64 || !result.is_static() ||
      element_count(result.shape) > kMaxListElements || !moves_elements(node, 0) ||
      graph.type(node.inputs[0]).dtype != DType::kInt64) {
    return std::nullopt;
  }
  Graph sketch;
  Node copy = node;
  for (size_t k = 0; k < node.inputs.size(); ++k) {
    const ValueId input = node.inputs[k];
    if (input == kNoValue) continue;
    if (graph.constant(input) != nullptr) {
      copy.inputs[k] = sketch.add_constant(*graph.constant(input));
    } else if (lists_.contains(input) && moves_elements(node, k)) {
      copy.inputs[k] = sketch.add_constant(lists_.at(input));
    } else if (node.op == "Concat" && graph.type(input).is_static()) {
      Tensor unknown(DType::kInt64, graph.type(input).shape);
      std::ranges::fill(unknown.values<int64_t>(), kUnknown);
      copy.inputs[k] = sketch.add_constant(unknown);
    } else {
      return std::nullopt;
    }
  }
  sketch.outputs = Builder(sketch).add(std::move(copy), 1);
  return ops::evaluate(sketch, {})[0];
}

}  // namespace vtakit::importer
