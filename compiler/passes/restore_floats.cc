// Takes dynamic and weight-only quantisation out of a graph again, so that it can be calibrated.
#include <algorithm>

#include "compiler/ops/evaluate.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"

namespace vtakit {
namespace {

using passes::Rewriter;

ValueId as_float(Builder& build, ValueId x) {
  return build.add("Cast", {x}, {{"to", static_cast<int64_t>(DType::kFloat32)}});
}

// The DynamicQuantizeLinear that gives both.
std::optional<Node> dynamic_source(const Rewriter& rewriter, ValueId integers, ValueId zero_point) {
  std::optional<Node> node = rewriter.producer(integers, "DynamicQuantizeLinear");
  const bool gives_both =
      node && node->outputs.size() == 3 && node->outputs[0] == integers && node->outputs[2] == zero_point;
  return gives_both ? node : std::nullopt;
}

ValueId restore_dequantised(Rewriter& rewriter, Node& node) {
  if (node.op != "DequantizeLinear") return kNoValue;
  const std::optional<Node> source = dynamic_source(rewriter, node.inputs[0], node.input(2));
  if (source && source->outputs[1] == node.inputs[1]) return source->inputs[0];
  // The rows of an embedding. Its table is large, and stays in integers.
  if (!rewriter.producer(node.inputs[0], "Gather") || rewriter.graph().type(node.inputs[1]).rank() > 0)
    return kNoValue;
  Builder& build = rewriter.build();
  const ValueId steps = build.add("Sub", {as_float(build, node.inputs[0]), as_float(build, node.inputs[2])});
  return build.add("Mul", {steps, node.inputs[1]});
}

// Mul(Cast(an integer product), Mul(its operands' scales)), as ONNX Runtime writes it.
ValueId restore_product(Rewriter& rewriter, Node& node) {
  const std::optional<Node> cast =
      node.op == "Mul" ? rewriter.producer(node.inputs[0], "Cast") : std::nullopt;
  if (!cast) return kNoValue;
  std::optional<Node> product = rewriter.producer(cast->inputs[0], "MatMulInteger");
  if (!product) product = rewriter.producer(cast->inputs[0], "ConvInteger");
  if (!product) return kNoValue;
  const std::optional<Node> both_scales = rewriter.producer(node.inputs[1], "Mul");
  std::vector<ValueId> factors = both_scales ? both_scales->inputs : std::vector{node.inputs[1]};

  // A dynamic operand takes its scale back. Weights, or the rows of an embedding, get what is left.
  std::vector<ValueId> operands(2, kNoValue);
  for (const int side : {0, 1}) {
    const std::optional<Node> source =
        dynamic_source(rewriter, product->inputs[side], product->input(side + 2));
    const auto scale = source ? std::ranges::find(factors, source->outputs[1]) : factors.end();
    if (scale == factors.end()) continue;
    operands[side] = source->inputs[0];
    factors.erase(scale);
  }
  Builder& build = rewriter.build();
  const bool is_conv = product->op == "ConvInteger";
  for (const int side : {0, 1}) {
    if (operands[side] != kNoValue) continue;
    operands[side] = as_float(build, product->inputs[side]);
    if (product->input(side + 2) != kNoValue) {
      ValueId zero_points = as_float(build, product->inputs[side + 2]);
      // A list runs over a convolution's filters, a left operand's rows, or a right one's columns.
      Ints shape(is_conv ? build.type(operands[side]).rank() : 2 - side, 1);
      shape[0] = -1;
      if (build.type(zero_points).rank() == 1)
        zero_points = build.add("Reshape", {zero_points, build.ints(shape)});
      operands[side] = build.add("Sub", {operands[side], zero_points});
    }
    if (!is_conv && side == 1 && rewriter.graph().constant(operands[side]) != nullptr &&
        factors.size() == 1 && build.type(factors[0]).rank() <= 1) {
      operands[side] = build.add("Mul", {operands[side], factors[0]});
      factors.clear();
    }
  }
  ValueId result = build.named(product->name).add(is_conv ? "Conv" : "MatMul", operands, product->attributes);
  for (const ValueId factor : factors) result = build.named(node.name).add("Mul", {result, factor});
  return result;
}

}  // namespace

void restore_floats(Graph& graph) {
  if (std::ranges::count(graph.nodes, "QuantizeLinear", &Node::op) > 0) return;
  std::erase_if(graph.nodes, [&](const Node& node) {
    return node.op == "DequantizeLinear" && ops::try_fold(graph, node, ops::Folding::kEverything);
  });
  Rewriter::run(graph, {restore_dequantised, restore_product});
  remove_dead_code(graph);
}

}  // namespace vtakit
