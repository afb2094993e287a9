// Takes apart the float operators that ONNX Runtime fuses when it saves an optimised model.
#include <algorithm>

#include "compiler/frontend/source/idioms.h"
#include "compiler/frontend/source/rewrites.h"
#include "compiler/ops/attribute_values.h"

namespace vtakit::importer {
namespace {

// An activation, and its attributes in the order in which a fusion lists their values.
struct FusedActivation {
  std::string_view op;
  Texts parameters;
};

const FusedActivation kFusedActivations[] = {
    {"Clip", {"min", "max"}},
    {"Elu", {"alpha"}},
    {"HardSigmoid", {"alpha", "beta"}},
    {"HardSwish", {}},
    {"LeakyRelu", {"alpha"}},
    {"Relu", {}},
    {"Selu", {"alpha", "gamma"}},
    {"Sigmoid", {}},
    {"Softplus", {}},
    {"Softsign", {}},
    {"Tanh", {}},
    {"ThresholdedRelu", {"alpha"}},
};

// Removes the attributes that describe the activation, and returns it as a node without inputs. FusedConv
// lists the parameters, and the others give each as `activation_NAME`.
std::optional<Node> take_activation(Attributes& attributes) {
  Node activation{.op = attributes.text("activation", "")};
  const Reals listed = attributes.reals("activation_params", {});
  attributes.erase("activation");
  attributes.erase("activation_params");
  if (activation.op.empty()) return std::nullopt;
  const auto* known = std::ranges::find(kFusedActivations, activation.op, &FusedActivation::op);
  require(known != std::end(kFusedActivations), "its activation, {}, is not supported", activation.op);
  for (size_t k = 0; k < known->parameters.size(); ++k) {
    const std::string& name = known->parameters[k];
    const std::string key = "activation_" + name;
    if (k < listed.size()) activation.attributes.set({name, listed[k]});
    if (attributes.has(key)) activation.attributes.set({name, attributes.real(key, 0)});
    attributes.erase(key);
  }
  return activation;
}

ValueIds activated(const Call& call, const std::optional<Node>& activation, ValueId x) {
  return {activation ? call.add(activation->op, {x}, activation->attributes) : x};
}

ValueIds fused_conv(Call& call) {
  const std::optional<Node> activation = take_activation(call.node.attributes);
  const ValueId y =
      call.add("Conv", {call.input(0), call.input(1), call.node.input(2)}, call.node.attributes);
  return activated(call, activation, plus(call.build, y, call.node.input(3)));
}

ValueIds fused_gemm(Call& call) {
  const std::optional<Node> activation = take_activation(call.node.attributes);
  return activated(call, activation, call.add("Gemm", call.node.inputs, call.node.attributes));
}

ValueIds fused_matmul(Call& call) {
  const Attributes& attributes = call.node.attributes;
  const std::optional<Node> activation = take_activation(call.node.attributes);
  call.accept(2, "alpha transA transB transBatchA transBatchB");
  Builder& build = call.build;
  const auto operand = [&](int position, const std::string& letter) {
    Ints order = ops::axes_from(0, call.type(position).rank());
    if (order.size() < 2) return call.input(position);
    // The rows come first, ahead of the batch.
    if (attributes.flag("transBatch" + letter))
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (attributes.flag("trans" + letter)) std::swap(order[order.size() - 2], order.back());
    return std::ranges::is_sorted(order) ? call.input(position)
                                         : transposed(build, call.input(position), order);
  };
  const ValueId product = build.add("MatMul", {operand(0, "A"), operand(1, "B")});
  return activated(call, activation, times(build, product, attributes.real("alpha", 1)));
}

// Gelu, BiasGelu, FastGelu and GemmFastGelu.
ValueIds biased_gelu(Call& call) {
  const bool multiplies = call.node.op.ends_with("GemmFastGelu");
  call.accept(multiplies ? 3 : 2, "");
  Builder& build = call.build;
  const ValueId x = multiplies ? build.add("MatMul", {call.input(0), call.input(1)}) : call.input(0);
  Attributes attributes;
  if (call.node.op.ends_with("FastGelu")) attributes.set({"approximate", "tanh"});
  return {build.add("Gelu", {plus(build, x, call.node.input(multiplies ? 2 : 1))}, attributes)};
}

ValueIds split_gelu(Call& call) {
  call.accept(2, "");
  Builder& build = call.build;
  const ValueId biased = plus(build, call.input(0), call.input(1));
  const ValueIds halves = build.add({.op = "Split", .inputs = {biased}, .attributes = {{"axis", -1}}}, 2);
  return {build.add("Mul", {halves[0], build.add("Gelu", {halves[1]})})};
}

// As exporters spell it, which needs no later opset than the file has.
ValueId sigmoid_gated(Builder& build, ValueId x, double alpha) {
  return build.add("Mul", {x, build.add("Sigmoid", {times(build, x, alpha)})});
}

ValueIds quick_gelu(Call& call) {
  call.accept(1, "alpha");
  return {sigmoid_gated(call.build, call.input(0), call.node.attributes.real("alpha", 1.702))};
}

ValueIds bias_add(Call& call) {
  call.accept(3, "");
  return {plus(call.build, plus(call.build, call.input(0), call.input(1)), call.input(2))};
}

ValueIds simplified_normalization(Call& call) {
  call.node.op = "RMSNormalization";
  return call.emit();
}

constexpr double kFusedEpsilon = 1e-12;

ValueIds skip_normalization(Call& call) {
  const bool is_rms = call.node.op.ends_with("SimplifiedLayerNormalization");
  const int bias = is_rms ? 3 : 4;
  call.accept(bias + 1, "epsilon");
  Builder& build = call.build;
  const ValueId sum = plus(build, plus(build, call.input(0), call.node.input(bias)), call.input(1));
  const Attributes attributes{{"epsilon", call.node.attributes.real("epsilon", kFusedEpsilon)}};
  const ValueId y =
      is_rms ? build.add("RMSNormalization", {sum, call.input(2)}, attributes)
             : build.add("LayerNormalization", {sum, call.input(2), call.node.input(3)}, attributes);
  // The statistics between the two are for training.
  return {y, kNoValue, kNoValue, sum};
}

ValueIds embed_normalization(Call& call) {
  enum Input : uint8_t {
    kIds,
    kSegmentIds,
    kWords,
    kPlaces,
    kSegments,
    kScale,
    kBias,
    kTokenMask,
    kPlaceIds
  };
  // In the quantised form, five scales and five zero points follow the mask.
  const bool is_quantised = call.node.op.ends_with("QEmbedLayerNormalization");
  call.accept(is_quantised ? 18 : 9, "epsilon mask_index_type");
  Builder& build = call.build;
  const auto read = [&](int table, ValueId rows = kNoValue) {
    const ValueId stored =
        rows == kNoValue ? call.input(table) : build.add("Gather", {call.input(table), rows});
    return is_quantised
               ? call.add("DequantizeLinear", {stored, call.input(table + 6), call.input(table + 11)})
               : stored;
  };
  const bool has_places = !is_quantised && call.has(kPlaceIds);
  ValueId sum = read(kWords, call.input(kIds));
  sum = plus(build, sum,
             read(kPlaces, has_places ? call.input(kPlaceIds) : positions_along(build, call.input(kIds), 1)));
  if (call.has(kSegmentIds)) sum = plus(build, sum, read(kSegments, call.input(kSegmentIds)));
  const ValueId y = build.add("LayerNormalization", {sum, read(kScale), read(kBias)},
                              {{"epsilon", call.node.attributes.real("epsilon", kFusedEpsilon)}});
  const ValueId mask = call.has(kTokenMask) ? call.input(kTokenMask) : times(build, call.input(kIds), 0);
  return {y, build.add("ReduceSum", {mask, build.ints({1})}, {{"keepdims", 0}}), sum};
}

ValueIds group_norm(Call& call) {
  call.accept(3, "activation channels_last epsilon groups");
  Builder& build = call.build;
  const Attributes& attributes = call.node.attributes;
  const bool channels_last = attributes.flag("channels_last", true);
  const ValueId x = channels_last ? transposed(build, call.input(0), {0, 3, 1, 2}) : call.input(0);
  ValueId y = build.add(
      "GroupNormalization", {x, call.input(1), call.input(2)},
      {{"num_groups", attributes.integer("groups")}, {"epsilon", attributes.real("epsilon", 1e-5)}});
  if (attributes.flag("activation")) y = sigmoid_gated(build, y, 1);
  return {channels_last ? transposed(build, y, {0, 2, 3, 1}) : y};
}

constexpr std::string_view kBiasedGelu = "Add and Gelu";
constexpr std::string_view kFusedMatMul = "Transpose, MatMul and Mul";

constexpr Rewrite kOrtFusions[] = {
    {"SimplifiedLayerNormalization", simplified_normalization, "RMSNormalization"},
    {"com.microsoft.BiasAdd", bias_add, "Add"},
    {"com.microsoft.BiasGelu", biased_gelu, kBiasedGelu},
    {"com.microsoft.BiasSplitGelu", split_gelu, "Add, Split, Gelu and Mul"},
    {"com.microsoft.EmbedLayerNormalization", embed_normalization, "Gather, Add and LayerNormalization"},
    {"com.microsoft.FastGelu", biased_gelu, kBiasedGelu},
    {"com.microsoft.FusedConv", fused_conv, "Conv, Add and the activation"},
    {"com.microsoft.FusedGemm", fused_gemm, "Gemm and the activation"},
    {"com.microsoft.FusedMatMul", fused_matmul, kFusedMatMul},
    {"com.microsoft.Gelu", biased_gelu, "Gelu"},
    {"com.microsoft.GemmFastGelu", biased_gelu, "MatMul, Add and Gelu"},
    {"com.microsoft.GroupNorm", group_norm, "GroupNormalization and the activation"},
    {"com.microsoft.QEmbedLayerNormalization", embed_normalization,
     "Gather, DequantizeLinear, Add and LayerNormalization"},
    {"com.microsoft.QuickGelu", quick_gelu, "Sigmoid and Mul"},
    {"com.microsoft.SkipLayerNormalization", skip_normalization, "Add and LayerNormalization"},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_normalization, "Add and RMSNormalization"},
    {"com.microsoft.TransposeMatMul", fused_matmul, kFusedMatMul},
};

}  // namespace

std::span<const Rewrite> ort_fusion_rewrites() { return kOrtFusions; }

}  // namespace vtakit::importer
