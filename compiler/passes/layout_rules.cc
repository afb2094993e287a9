// Rules that remove reshapes, transposes and nodes that do nothing.
#include <algorithm>

#include "compiler/ops/attribute_values.h"
#include "compiler/ops/definitions/unary.h"
#include "compiler/ops/operators.h"
#include "compiler/passes/rewriter.h"

namespace vtakit::passes {
namespace {

Ints permutation_of(const Graph& graph, const Node& transpose) {
  return ops::permutation_in(graph.type(transpose.inputs[0]).rank(), transpose.attributes);
}

// Of a view, or of a Transpose that moves only axes of size 1.
bool keeps_order(const Graph& graph, const Node& node) {
  if (node.op != "Transpose") return true;
  Ints order = permutation_of(graph, node);
  std::erase_if(order, [&](int64_t axis) { return graph.type(node.inputs[0]).shape[axis] == 1; });
  return std::ranges::is_sorted(order);
}

bool is_all(const Tensor* tensor, double value) {
  for (int64_t i = 0; tensor != nullptr && i < tensor->count(); ++i) {
    if (tensor->as_double(i) != value) return false;
  }
  return tensor != nullptr;
}

// Given that the node's output has the type of its first input.
bool changes_nothing(const Graph& graph, const Node& node) {
  if (node.op == "Cast") return true;
  if (node.op == "Transpose") return std::ranges::is_sorted(permutation_of(graph, node));
  if (node.op == "Pad") return is_all(graph.constant(node.inputs[1]), 0);
  if (node.op == "Concat" || node.op == "Sum") return node.inputs.size() == 1;
  if (!graph.type(node.outputs[0]).is_static()) return node.op == "Identity";
  if (node.op == "Mul" || node.op == "Div") return is_all(graph.constant(node.inputs[1]), 1);
  if (node.op == "Slice") return node.input(4) == kNoValue || is_all(graph.constant(node.inputs[4]), 1);
  return ops::is_view(node) || node.op == "Expand" || node.op == "Tile";
}

bool is_elementwise(const Node& node) {
  constexpr std::string_view kOthers[] = {"Add", "Cast", "Clip", "Div", "Max", "Min", "Mul", "PRelu", "Sub"};
  return ops::find_unary(node.op) != nullptr || std::ranges::count(kOthers, node.op) > 0;
}

// The constant that, transposed by `perm`, broadcasts as `id` does.
ValueId untransposed(Builder& build, ValueId id, const Ints& perm) {
  Shape shape = build.type(id).shape;
  if (shape.empty()) return id;
  shape.insert(shape.begin(), perm.size() - shape.size(), 1);
  Ints inverse(perm.size());
  for (int64_t axis = 0; axis < std::ssize(perm); ++axis) inverse[perm[axis]] = axis;
  const ValueId full = build.add("Reshape", {id, build.ints(shape)}, {{"allowzero", 1}});
  return build.add("Transpose", {full}, {{"perm", inverse}});
}

// Applies a transpose or a view to the integers that `dequantize` reads, if its scales can follow.
ValueId rearrange_first(Builder& build, Node rearrange, Node dequantize) {
  if (build.type(dequantize.inputs[1]).rank() > 0) {
    if (rearrange.op != "Transpose" || dequantize.attributes.has("block_size")) return kNoValue;
    const Ints perm = permutation_of(build.graph(), rearrange);
    const int64_t axis = ops::axis_in(std::ssize(perm), dequantize.attributes.integer("axis", 1));
    dequantize.attributes.set({"axis", std::ranges::find(perm, axis) - perm.begin()});
  }
  if (!build.type(rearrange.outputs[0]).is_static() || !build.type(rearrange.inputs[0]).is_static())
    return kNoValue;
  rearrange.inputs[0] = dequantize.inputs[0];
  dequantize.inputs[0] = build.add(std::move(rearrange), 1)[0];
  return build.add(std::move(dequantize), 1)[0];
}

}  // namespace

ValueId drop_no_op(Rewriter& rewriter, Node& node) {
  const Graph& graph = rewriter.graph();
  const ValueId input = node.input(0);
  const bool same_type = input != kNoValue && graph.type(input) == graph.type(node.outputs[0]);
  return same_type && changes_nothing(graph, node) ? input : kNoValue;
}

ValueId merge_views(Rewriter& rewriter, Node& node) {
  const TensorType result = rewriter.graph().type(node.outputs[0]);
  if (!ops::is_view(node) || !result.is_static()) return kNoValue;
  for (const char* view : {"Flatten", "Reshape", "Squeeze", "Transpose", "Unsqueeze"}) {
    const std::optional<Node> earlier = rewriter.producer(node.inputs[0], view);
    if (!earlier || !keeps_order(rewriter.graph(), *earlier)) continue;
    Builder& build = rewriter.build();
    if (build.type(earlier->inputs[0]) == result) return earlier->inputs[0];
    return build.add("Reshape", {earlier->inputs[0], build.ints(result.shape)}, {{"allowzero", 1}});
  }
  return kNoValue;
}

// PyTorch exports some reshapes as a Gather of every element in order.
ValueId gather_as_view(Rewriter& rewriter, Node& node) {
  const Graph& graph = rewriter.graph();
  const Tensor* indices = node.op == "Gather" ? graph.constant(node.inputs[1]) : nullptr;
  const TensorType result = graph.type(node.outputs[0]);
  if (indices == nullptr || !result.is_static()) return kNoValue;
  const Shape& shape = graph.type(node.inputs[0]).shape;
  if (indices->count() != shape[ops::axis_in(std::ssize(shape), node.attributes.integer("axis", 0))])
    return kNoValue;
  for (int64_t k = 0; k < indices->count(); ++k) {
    if (indices->as_int(k) != k) return kNoValue;
  }
  Builder& build = rewriter.build();
  return build.add("Reshape", {node.inputs[0], build.ints(result.shape)}, {{"allowzero", 1}});
}

ValueId merge_transposes(Rewriter& rewriter, Node& node) {
  if (node.op != "Transpose") return kNoValue;
  const std::optional<Node> earlier = rewriter.producer(node.inputs[0], "Transpose");
  if (!earlier) return kNoValue;
  const Ints first = permutation_of(rewriter.graph(), *earlier);
  Ints both = permutation_of(rewriter.graph(), node);
  for (int64_t& axis : both) axis = first[axis];
  if (std::ranges::is_sorted(both)) return earlier->inputs[0];
  return rewriter.build().add("Transpose", {earlier->inputs[0]}, {{"perm", both}});
}

// Moves a transpose behind an element-wise node, where it may meet its inverse. Exporters of channels-last
// models leave such pairs around every convolution.
ValueId sink_transpose(Rewriter& rewriter, Node& node) {
  const bool is_quantisation = node.op == "QuantizeLinear" || node.op == "DequantizeLinear";
  if (!is_elementwise(node) && !is_quantisation) return kNoValue;
  const Graph& graph = rewriter.graph();
  if (is_quantisation && graph.type(node.inputs[1]).rank() > 0) return kNoValue;
  const int64_t rank = graph.type(node.outputs[0]).rank();
  std::optional<Node> transpose;
  for (const ValueId id : node.inputs) {
    if (id == kNoValue) continue;
    if (graph.type(id).rank() > rank) return kNoValue;  // Clip takes a single value of any rank.
    if (graph.constant(id) != nullptr) continue;
    const std::optional<Node> earlier = rewriter.producer(id, "Transpose");
    if (!earlier || graph.type(id).rank() != rank) return kNoValue;
    if (transpose && permutation_of(graph, *transpose) != permutation_of(graph, *earlier)) return kNoValue;
    transpose = earlier;
  }
  // Sinking one that others still read would add a transpose.
  const auto is_private = [&](ValueId id) { return rewriter.private_producer(id, "Transpose").has_value(); };
  if (std::ranges::none_of(node.inputs, is_private)) return kNoValue;

  Builder& build = rewriter.build();
  const Ints perm = permutation_of(graph, *transpose);
  Node moved = node;
  for (ValueId& id : moved.inputs) {
    if (id == kNoValue) continue;
    id = graph.constant(id) != nullptr ? untransposed(build, id, perm)
                                       : rewriter.producer(id, "Transpose")->inputs[0];
  }
  const ValueId result = build.add(std::move(moved), 1)[0];
  return build.named(transpose->name).add("Transpose", {result}, {{"perm", perm}});
}

// So that the reader of quantised weights sees their DequantizeLinear.
ValueId rearrange_quantised_constant(Rewriter& rewriter, Node& node) {
  if (node.op != "Transpose" && !ops::is_view(node)) return kNoValue;
  const std::optional<Node> dequantize = rewriter.producer(node.inputs[0], "DequantizeLinear");
  const bool is_constant = dequantize && rewriter.graph().constant(dequantize->inputs[0]) != nullptr;
  return is_constant ? rearrange_first(rewriter.build(), node, *dequantize) : kNoValue;
}

// The same for any tensor on the CPU, where narrow elements also move faster.
ValueId rearrange_integers(Rewriter& rewriter, Node& node) {
  if (node.op != "Transpose" && !ops::is_view(node)) return kNoValue;
  const std::optional<Node> dequantize = rewriter.private_producer(node.inputs[0], "DequantizeLinear");
  return dequantize ? rearrange_first(rewriter.build(), node, *dequantize) : kNoValue;
}

}  // namespace vtakit::passes
