// ONNX Runtime's operators on quantised weights, as float ones behind DequantizeLinear. Their activations
// are floats, or are quantised anew in each run.
#include "compiler/frontend/source/idioms.h"
#include "compiler/frontend/source/rewrites.h"
#include "support/integers.h"

namespace vtakit::importer {
namespace {

ValueIds biased_product(const Call& call, ValueId a, int scale, int zero_point, int bias) {
  const ValueId b = call.add("DequantizeLinear",
                             {call.input(1), call.input(scale), call.node.input(zero_point)}, {{"axis", -1}});
  return {plus(call.build, call.build.add("MatMul", {a, b}), call.node.input(bias))};
}

ValueIds dynamic_matmul(Call& call) {
  call.accept(5, "");
  const ValueIds a = call.build.add({.op = "DynamicQuantizeLinear", .inputs = {call.input(0)}}, 3);
  return biased_product(call, call.add("DequantizeLinear", a), 2, 3, 4);
}

ValueIds integer_matmul_to_float(Call& call) {
  call.accept(7, "");
  const ValueId a =
      call.add("DequantizeLinear", {call.input(0), call.input(2), call.node.input(4)}, {{"axis", -1}});
  return biased_product(call, a, 3, 5, 6);
}

// ONNX Runtime also rounds the inputs and the state to 8 bits, in steps that depend on how it divides the
// batch among its threads. Here they stay floats.
ValueIds dynamic_lstm(Call& call) {
  Builder& build = call.build;
  // Direction x input x gate, with a scale for each direction, or for each of its gates.
  const auto weights = [&](int position, int scale) {
    const auto parameter = [&](int at) {
      const Ints axes = call.type(at).rank() == 1 ? Ints{1, 2} : Ints{1};
      return cast_to(build, build.add("Unsqueeze", {call.input(at), build.ints(axes)}), DType::kFloat32);
    };
    const ValueId steps =
        build.add("Sub", {cast_to(build, call.input(position), DType::kFloat32), parameter(scale + 1)});
    return transposed(build, build.add("Mul", {steps, parameter(scale)}), {0, 2, 1});
  };
  call.set_input(1, weights(1, 8));
  call.set_input(2, weights(2, 10));
  call.node.op = "LSTM";
  call.node.inputs.resize(8);
  return call.emit();
}

// The first `columns` codes of each of a constant's `rows`, which are packed into bytes from the low bits up.
ValueId unpacked_codes(const Call& call, int position, int64_t rows, int64_t columns, int64_t bits) {
  require(bits == 2 || bits == 4 || bits == 8, "'bits' is {}, and must be 2, 4 or 8", bits);
  const Tensor* packed = call.build.graph().constant(call.input(position));
  require(packed != nullptr && packed->dtype() == DType::kUint8, "input {} must be a constant of uint8",
          position);
  const int64_t row_bytes = rows > 0 ? packed->count() / rows : 0;
  require(columns > 0 && columns <= row_bytes * 8 / bits && row_bytes * rows == packed->count(),
          "input {} has {} bytes, which are not {} rows of {} codes of {} bits", position, packed->count(),
          rows, columns, bits);
  Tensor codes(DType::kUint8, {rows, columns});
  const std::span<const uint8_t> bytes = packed->values<uint8_t>();
  const std::span<uint8_t> values = codes.values<uint8_t>();
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t k = 0; k < columns; ++k)
      values[row * columns + k] =
          (bytes[row * row_bytes + k * bits / 8] >> (k * bits % 8)) & ((1 << bits) - 1);
  }
  return call.build.constant(std::move(codes));
}

int64_t block_size_of(const Call& call) {
  const int64_t size = call.node.attributes.integer("block_size", 128);
  require(size > 0 && size < kMaxTensorElements, "'block_size' is {}, which is out of range", size);
  return size;
}

// Without zero points, the middle code stands for zero.
ValueId packed_zero_points(const Call& call, int64_t rows, int64_t blocks, int64_t bits) {
  if (!call.has(3)) return call.build.scalar(DType::kUint8, 1 << (bits - 1));
  if (is_float(call.type(3).dtype)) return reshaped(call.build, call.input(3), {rows, blocks});
  return unpacked_codes(call, 3, rows, blocks, bits);
}

ValueIds matmul_nbits(Call& call) {
  call.accept(6, "K N accuracy_level bits block_size weight_prepacked");
  Builder& build = call.build;
  const Attributes& attributes = call.node.attributes;
  require(!attributes.flag("weight_prepacked"), "its weights are packed for one GPU: save them without that");
  const int64_t outputs = attributes.integer("N");
  const int64_t depth = attributes.integer("K");
  const int64_t bits = attributes.integer("bits", 4);
  const int64_t block = block_size_of(call);
  const ValueId codes = unpacked_codes(call, 1, outputs, depth, bits);
  const int64_t blocks = ceil_div(depth, block);
  const ValueId scales = reshaped(build, call.input(2), {outputs, blocks});
  const ValueId zero_points = packed_zero_points(call, outputs, blocks, bits);

  ValueId weights = kNoValue;
  if (!call.has(4) && !is_float(build.type(zero_points).dtype)) {
    weights =
        call.add("DequantizeLinear", {codes, scales, zero_points}, {{"axis", 1}, {"block_size", block}});
  } else {
    // DequantizeLinear has neither fractional zero points nor a list of each input's block.
    const ValueId block_of = call.has(4)
                                 ? sliced(build, call.input(4), 0, 0, depth)
                                 : build.add("Div", {positions_along(build, codes, 1), build.ints({block})});
    const auto spread = [&](ValueId by_block) {
      const ValueId real = cast_to(build, by_block, call.type(2).dtype);
      return build.type(real).rank() == 0 ? real : build.add("Gather", {real, block_of}, {{"axis", 1}});
    };
    const ValueId steps = build.add("Sub", {cast_to(build, codes, call.type(2).dtype), spread(zero_points)});
    weights = build.add("Mul", {steps, spread(scales)});
  }
  const ValueId product = build.add("MatMul", {call.input(0), transposed(build, weights, {1, 0})});
  return {plus(build, product, call.node.input(5))};
}

constexpr std::string_view kDequantisedMatMul = "DequantizeLinear, MatMul and Add";

constexpr Rewrite kOrtWeights[] = {
    {"com.microsoft.DynamicQuantizeLSTM", dynamic_lstm, "LSTM, on float activations"},
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_matmul,
     "DynamicQuantizeLinear, DequantizeLinear, MatMul and Add"},
    {"com.microsoft.MatMulIntegerToFloat", integer_matmul_to_float, kDequantisedMatMul},
    {"com.microsoft.MatMulNBits", matmul_nbits, kDequantisedMatMul},
};

}  // namespace

std::span<const Rewrite> ort_weight_rewrites() { return kOrtWeights; }

}  // namespace vtakit::importer
