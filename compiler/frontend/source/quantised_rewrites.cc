// Brings quantised models to one form: float operators between DequantizeLinear and QuantizeLinear.
#include <algorithm>
#include <numeric>

#include "compiler/frontend/source/rewrites.h"
#include "compiler/ops/definition.h"

namespace vtakit::importer {
namespace {

bool is_single(const TensorType& type) { return std::ranges::count(type.shape, 1) == type.rank(); }

// Makes the zero point explicit, and parameters for the whole tensor scalars.
ValueIds canonical_parameters(Call& call) {
  Builder& build = call.build;
  Attributes& attributes = call.node.attributes;
  if (call.node.op.starts_with("com.microsoft.")) call.node.op.erase(0, call.node.op.rfind('.') + 1);
  const bool quantises = call.node.op == "QuantizeLinear";
  if (!call.has(2)) {
    const int64_t asked = attributes.integer("output_dtype", 0);
    const DType type = !quantises ? call.type(0).dtype : asked != 0 ? ops::dtype_named(asked) : DType::kUint8;
    call.set_input(2, build.scalar(type, 0));
  }
  if (quantises) attributes.erase("output_dtype");
  attributes.erase("saturate");
  if (attributes.integer("block_size", 0) == 0) attributes.erase("block_size");
  if (is_single(call.type(2))) call.set_input(2, build.add("Reshape", {call.input(2), build.ints({})}));
  if (is_single(call.type(1))) {
    call.set_input(1, build.add("Reshape", {call.input(1), build.ints({})}));
    attributes.erase("axis");
    attributes.erase("block_size");
    return call.emit();
  }
  attributes.set({"axis", ops::axis_in(call.type(0).rank(), attributes.integer("axis", 1))});
  if (call.type(2).rank() == 0) {
    call.set_input(2, build.add("Expand", {call.input(2), build.add("Shape", {call.input(1)})}));
  }
  return call.emit();
}

// Input `position`, by the scale and zero point that follow it.
ValueId dequantised(const Call& call, int position, int64_t axis = 1) {
  return call.add("DequantizeLinear",
                  {call.input(position), call.input(position + 1), call.node.input(position + 2)},
                  {{"axis", axis}});
}

// By the scale at `position` and the zero point after it. Without one, the result has the type of input
// `like`.
ValueIds quantised(const Call& call, ValueId real, int position, int like = 0) {
  const ValueId zero_point =
      call.has(position + 1) ? call.input(position + 1) : call.build.scalar(call.type(like).dtype, 0);
  return {call.add("QuantizeLinear", {real, call.input(position), zero_point}, {{"axis", -1}})};
}

// An int32 bias counts in steps of the product of the operands' scales.
ValueId dequantised_bias(const Call& call, int position, double factor = 1) {
  if (!call.has(position)) return kNoValue;
  Builder& build = call.build;
  ValueId scale = build.add("Mul", {call.input(1), call.input(4)});
  if (factor != 1) scale = build.add("Mul", {scale, build.scalar(call.type(1).dtype, factor)});
  return call.add("DequantizeLinear", {call.input(position), scale}, {{"axis", -1}});
}

// Applies `op` to `x` with its channels first, wherever the call says that they are.
ValueId with_channels_first(Call& call, const std::string& op, ValueIds inputs) {
  Attributes& attributes = call.node.attributes;
  const bool channels_last = attributes.flag("channels_last") && call.type(0).rank() > 2;
  attributes.erase("channels_last");
  if (!channels_last) return call.add(op, inputs, attributes);
  Ints to_first(call.type(0).rank());
  std::iota(to_first.begin(), to_first.end(), 0);
  Ints to_last = to_first;
  std::rotate(to_first.begin() + 1, to_first.end() - 1, to_first.end());
  std::rotate(to_last.begin() + 1, to_last.begin() + 2, to_last.end());
  inputs[0] = call.build.add("Transpose", {inputs[0]}, {{"perm", to_first}});
  return call.build.add("Transpose", {call.add(op, inputs, attributes)}, {{"perm", to_last}});
}

// "Add", for "com.microsoft.QLinearAdd".
std::string float_operator(const Call& call) {
  constexpr std::string_view kPrefix = "QLinear";
  return call.node.op.substr(call.node.op.find(kPrefix) + kPrefix.size());
}

ValueIds unary(Call& call) {
  if (call.node.attributes.has("opset")) call.opset = call.node.attributes.integer("opset");
  call.node.attributes.erase("opset");
  if (float_operator(call) == "Softmax")
    call.node.attributes.set({"axis", call.node.attributes.integer("axis", -1)});
  return quantised(call, with_channels_first(call, float_operator(call), {dequantised(call, 0)}), 3);
}

ValueIds binary(Call& call) {
  return quantised(call, call.add(float_operator(call), {dequantised(call, 0), dequantised(call, 3)}), 6);
}

ValueIds conv(Call& call) {
  const ValueIds operands{dequantised(call, 0), dequantised(call, 3, 0), dequantised_bias(call, 8)};
  return quantised(call, with_channels_first(call, "Conv", operands), 6);
}

ValueIds matmul(Call& call) {
  // Scales of 16 bits would round the operands to 16 bits.
  for (const int position : {1, 4, 6}) {
    if (call.type(position).dtype == DType::kFloat32) continue;
    call.set_input(position,
                   call.add("Cast", {call.input(position)}, {{"to", static_cast<int64_t>(DType::kFloat32)}}));
  }
  return quantised(call, call.add("MatMul", {dequantised(call, 0, -2), dequantised(call, 3, -1)}), 6);
}

ValueIds quantised_gemm(Call& call) {
  const Attributes& attributes = call.node.attributes;
  const ValueIds operands{dequantised(call, 0), dequantised(call, 3, attributes.flag("transB") ? 0 : 1),
                          dequantised_bias(call, 6, attributes.real("alpha", 1))};
  const ValueId real = call.add("Gemm", operands, attributes);
  return call.has(7) ? quantised(call, real, 7) : ValueIds{real};
}

ValueIds concat(Call& call) {
  ValueIds parts;
  for (int position = 2; position < std::ssize(call.node.inputs); position += 3) {
    parts.push_back(dequantised(call, position));
  }
  return quantised(call, call.add("Concat", parts, call.node.attributes), 0, 2);
}

ValueIds where(Call& call) {
  return quantised(call, call.add("Where", {call.input(0), dequantised(call, 1), dequantised(call, 4)}), 7,
                   1);
}

constexpr std::string_view kParameters = "an explicit zero point; scalars, or an `axis`";
constexpr std::string_view kBetween = "the float operator between DequantizeLinear and QuantizeLinear";

constexpr Rewrite kQuantisedRewrites[] = {
    {"DequantizeLinear", canonical_parameters, kParameters},
    {"QLinearConv", conv, kBetween},
    {"QLinearMatMul", matmul, kBetween},
    {"QuantizeLinear", canonical_parameters, kParameters},
    {"com.microsoft.DequantizeLinear", canonical_parameters, "DequantizeLinear"},
    {"com.microsoft.QGemm", quantised_gemm, kBetween},
    {"com.microsoft.QLinearAdd", binary, kBetween},
    {"com.microsoft.QLinearAveragePool", unary, kBetween},
    {"com.microsoft.QLinearConcat", concat, kBetween},
    {"com.microsoft.QLinearConv", conv, kBetween},
    {"com.microsoft.QLinearGlobalAveragePool", unary, kBetween},
    {"com.microsoft.QLinearLeakyRelu", unary, kBetween},
    {"com.microsoft.QLinearMul", binary, kBetween},
    {"com.microsoft.QLinearReduceMean", unary, kBetween},
    {"com.microsoft.QLinearSigmoid", unary, kBetween},
    {"com.microsoft.QLinearSoftmax", unary, kBetween},
    {"com.microsoft.QLinearWhere", where, kBetween},
    {"com.microsoft.QuantizeLinear", canonical_parameters, "QuantizeLinear"},
};

}  // namespace

std::span<const Rewrite> quantised_rewrites() { return kQuantisedRewrites; }

}  // namespace vtakit::importer
