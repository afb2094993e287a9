#include "compiler/pipeline/quantizing_advice.h"

#include <algorithm>

namespace vtakit {
namespace {

constexpr std::string_view kGiveItToTheQuantizer =
    "Give the model and a few typical inputs to `vtakit quantize`, or compile it with --calibrate FILE|DIR.";

bool is_quantizable_product(const Graph& graph, const Node& node) {
  if (node.op != "Conv" && node.op != "ConvTranspose" && node.op != "Gemm" && node.op != "MatMul")
    return false;
  const TensorType& type = graph.type(node.outputs[0]);
  return is_float(type.dtype) && type.dtype != DType::kFloat64 && type.is_static() &&
         element_count(type.shape) > 0 &&
         (graph.constant(node.inputs[0]) == nullptr || graph.constant(node.inputs[1]) == nullptr);
}

// Empty for a model that has activations in integers with fixed scales.
std::string why_off_the_accelerator(const Graph& graph) {
  const auto has = [&](std::string_view op) { return std::ranges::count(graph.nodes, op, &Node::op) > 0; };
  if (has("QuantizeLinear")) return "";
  if (has("DynamicQuantizeLinear"))
    return "This model is quantised dynamically, and the accelerator needs scales that are fixed ahead of "
           "the run. ";
  const Uses uses(graph);
  const auto reads_integer_activations = [&](const Node& node) {
    if (node.op != "DequantizeLinear") return node.op.ends_with("Integer");
    const int producer = uses.producer(node.inputs[0]);
    const bool is_embedding = producer != Uses::kNoNode && graph.nodes[producer].op == "Gather";
    return !is_embedding && graph.constant(node.inputs[0]) == nullptr;
  };
  const auto holds_floats = [](const Value& value) { return is_float(value.type.dtype); };
  if (std::ranges::any_of(graph.nodes, reads_integer_activations) ||
      std::ranges::none_of(graph.values, holds_floats))
    return "";
  return has("DequantizeLinear")
             ? "Only this model's weights are quantised, and the accelerator needs activations in integers "
               "too. "
             : "This is a float model, so none of it runs on the accelerator, which computes in integers. ";
}

}  // namespace

std::string quantizing_advice(const Graph& graph) {
  const std::string cause = why_off_the_accelerator(graph);
  if (cause.empty()) return "";
  const auto is_product = [&](const Node& node) {
    return node.op.ends_with("Integer") || is_quantizable_product(graph, node);
  };
  if (std::ranges::any_of(graph.nodes, is_product)) return cause + std::string(kGiveItToTheQuantizer);
  return cause +
         "Nor has it a layer for `vtakit quantize`: a Conv, ConvTranspose, Gemm or MatMul of fixed size, in "
         "float32 or 16 bits, outside If and Loop.";
}

bool advises_quantizing(std::string_view note) { return note.ends_with(kGiveItToTheQuantizer); }

}  // namespace vtakit
