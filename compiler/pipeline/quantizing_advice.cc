#include "compiler/pipeline/quantizing_advice.h"

#include <algorithm>

namespace vtakit {
namespace {

bool is_quantized_operator(const Node& node) {
  return node.op.ends_with("uantizeLinear") || node.op.ends_with("Integer");
}

bool is_quantizable_product(const Graph& graph, const Node& node) {
  if (node.op != "Conv" && node.op != "ConvTranspose" && node.op != "Gemm" && node.op != "MatMul")
    return false;
  const TensorType& type = graph.type(node.outputs[0]);
  return is_float(type.dtype) && type.dtype != DType::kFloat64 && type.is_static() &&
         element_count(type.shape) > 0 &&
         (graph.constant(node.inputs[0]) == nullptr || graph.constant(node.inputs[1]) == nullptr);
}

}  // namespace

std::string quantizing_advice(const Graph& graph) {
  if (std::ranges::count(graph.nodes, "DynamicQuantizeLinear", &Node::op) > 0) {
    return "This model is quantised dynamically, and the accelerator needs scales that are fixed ahead of "
           "the "
           "run. Start from the float model that it was made from, and quantise that.";
  }
  const auto holds_floats = [](const Value& value) { return is_float(value.type.dtype); };
  if (std::ranges::any_of(graph.nodes, is_quantized_operator) ||
      std::ranges::none_of(graph.values, holds_floats))
    return "";
  const std::string cause =
      "This is a float model, so none of it runs on the accelerator, which computes in integers. ";
  if (std::ranges::any_of(graph.nodes,
                          [&](const Node& node) { return is_quantizable_product(graph, node); })) {
    return cause +
           "Give the model and a few typical inputs to `vtakit quantize`, or compile it with --calibrate "
           "FILE|DIR.";
  }
  return cause +
         "Nor has it a layer for `vtakit quantize`: a Conv, ConvTranspose, Gemm or MatMul of fixed size, in "
         "float32 or 16 bits, outside If and Loop.";
}

}  // namespace vtakit
