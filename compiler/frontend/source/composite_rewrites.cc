// Standard operators that are a few others in a row.
#include <algorithm>

#include "compiler/frontend/source/attention.h"
#include "compiler/frontend/source/idioms.h"
#include "compiler/frontend/source/rewrites.h"
#include "compiler/ops/attribute_values.h"

namespace vtakit::importer {
namespace {

ValueIds gated_unit(Call& call) {
  const bool is_gelu = call.node.op == "GeGLU";
  call.accept(2, is_gelu ? "approximate" : "alpha");
  Builder& build = call.build;
  const DType type = working_type(call.type(0).dtype);
  const ValueId gate =
      build.add(is_gelu ? "Gelu" : "Swish", {cast_to(build, call.input(0), type)}, call.node.attributes);
  return {cast_to(build, build.add("Mul", {gate, cast_to(build, call.input(1), type)}), call.type(0).dtype)};
}

ValueIds causal_convolution(Call& call) {
  call.accept(4, "activation dilation");
  Builder& build = call.build;
  const TensorType filters = call.type(1);
  const int64_t dilation = call.node.attributes.integer("dilation", 1);
  require(filters.rank() == 3 && filters.is_static() && filters.shape[2] > 0,
          "its weights are {}, and must be channel x 1 x tap", to_string(filters));
  require(dilation > 0 && dilation <= kMaxTensorElements, "'dilation' is {}, which is out of range",
          dilation);
  const int64_t history = (filters.shape[2] - 1) * dilation;
  const ValueId signal = call.has(3)
                             ? build.add("Concat", {call.input(3), call.input(0)}, {{"axis", 2}})
                             : build.add("Pad", {call.input(0), build.ints({0, 0, history, 0, 0, 0})});
  const ValueId state = sliced(build, signal, 2, -history, history == 0 ? 0 : INT64_MAX);
  if (std::ranges::count(call.type(0).shape, 0) > 0) return {call.input(0), state};
  const DType type = working_type(filters.dtype);
  const auto widened = [&](ValueId x) { return cast_to(build, x, type); };
  ValueId y = build.add("Conv", {widened(signal), widened(call.input(1)), widened(call.node.input(2))},
                        {{"group", filters.shape[0]}, {"dilations", Ints{dilation}}});
  if (ops::choice(call.node.attributes, "activation", {"none", "silu", "swish"}) != "none")
    y = build.add("Swish", {y});
  return {cast_to(build, y, filters.dtype), state};
}

ValueIds grouped_matmul(Call& call) {
  call.accept(4, "transB");
  Builder& build = call.build;
  const DType type = working_type(call.type(0).dtype);
  const auto chosen = [&](ValueId by_group) {
    return by_group == kNoValue ? kNoValue
                                : cast_to(build, build.add("Gather", {by_group, call.input(2)}), type);
  };
  const ValueId weights =
      call.node.attributes.flag("transB") ? transposed(build, call.input(1), {0, 2, 1}) : call.input(1);
  const ValueId rows = build.add("Unsqueeze", {cast_to(build, call.input(0), type), build.ints({1, 2})});
  const ValueId products =
      build.add("Squeeze", {build.add("MatMul", {rows, chosen(weights)}), build.ints({2})});
  return {cast_to(build, plus(build, products, chosen(call.node.input(3))), call.type(0).dtype)};
}

constexpr Rewrite kCompositeRewrites[] = {
    {"Attention", standard_attention, "MatMul, Softmax and MatMul, with its masks as one Add"},
    {"CausalConvWithState", causal_convolution, "Concat or Pad, and Conv"},
    {"GeGLU", gated_unit, "Gelu and Mul"},
    {"GroupedMatMul", grouped_matmul, "Gather and MatMul"},
    {"SwiGLU", gated_unit, "Swish and Mul"},
};

}  // namespace

std::span<const Rewrite> composite_rewrites() { return kCompositeRewrites; }

}  // namespace vtakit::importer
