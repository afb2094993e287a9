// The strategies for convolutions and matrix products.
#include <cmath>

#include "compiler/vta/lower/packing.h"
#include "compiler/vta/lower/stencil_parts.h"
#include "compiler/vta/lower/strategies.h"

namespace vtakit::accel {
namespace {

// Takes from `rest` as much as one of the array's weights holds.
int8_t take_int8(int& rest) {
  const int part = std::clamp<int>(rest, kInt8.min(), kInt8.max());
  rest -= part;
  return static_cast<int8_t>(part);
}

// The weights less their zero points, with the signs of their scales, as a sum of int8 tensors. One is enough
// unless a zero point pushes a weight out of range.
std::vector<std::shared_ptr<const int8_t>> weight_planes(const Conv& conv) {
  const auto is_plain = [](const Quantization& q) { return q.zero_point == 0 && q.scale > 0; };
  if (std::ranges::all_of(conv.weight_quantization, is_plain)) {
    return {std::shared_ptr<const int8_t>(std::shared_ptr<void>(), conv.weights.values().data())};
  }
  const size_t per_channel = conv.weights.size() / conv.weight_quantization.size();
  std::vector<std::shared_ptr<int8_t>> planes;
  for (size_t index = 0; index < conv.weights.size(); ++index) {
    const auto [scale, zero_point] = conv.weight_quantization[index / per_channel];
    int rest = (conv.weights[index] - zero_point) * (int{scale > 0} - int{scale < 0});
    for (size_t plane = 0; rest != 0 || plane == 0; ++plane) {
      if (plane == planes.size()) {
        const auto values = std::make_shared<std::vector<int8_t>>(conv.weights.size());
        planes.emplace_back(values, values->data());
      }
      planes[plane].get()[index] = take_int8(rest);
    }
  }
  return {planes.begin(), planes.end()};
}

// How far from zero each channel's sums can get.
std::vector<int64_t> reaches_of_channels(const Conv& conv, IntType input, int zero_point) {
  const auto per_channel = static_cast<int64_t>(conv.weights.size() / conv.weight_quantization.size());
  // 8-bit sums drop no bits, so there the input is simply taken to span its type.
  const int64_t above = is_wide(input) ? input.max() - zero_point : input.count() - 1;
  const int64_t below = is_wide(input) ? zero_point - input.min() : input.count() - 1;
  const int8_t* weight = conv.weights.values().data();
  std::vector<int64_t> reaches;
  for (const Quantization& quantization : conv.weight_quantization) {
    int64_t positive = 0;
    int64_t negative = 0;
    for (const int8_t* end = weight + per_channel; weight != end; ++weight) {
      positive += std::max(*weight - quantization.zero_point, 0);
      negative += std::max(quantization.zero_point - *weight, 0);
    }
    reaches.push_back(std::max(positive * above + negative * below, positive * below + negative * above));
  }
  return reaches;
}

// The weights are only read where they could matter: if the sums might pass the limit, or if a bias needs
// some of the room that is kept for them.
void bound_filter_sums(const Conv& conv, IntType input, int zero_point, Stencil& stencil) {
  const int64_t bound =
      reach_of_products(input, conv.weights.type(), conv.weights.size() / stencil.output.channels);
  const auto has_huge_bias = [](const Affine& lane) { return std::abs(lane.bias) > kSumLimit * lane.scale; };
  if (bound <= kSumLimit && std::ranges::none_of(stencil.affine, has_huge_bias))
    return bound_sums(stencil, bound);

  stencil.reaches = reaches_of_channels(conv, input, zero_point);
  bound_sums(stencil, std::ranges::max(stencil.reaches));
  if (stencil.dropped_bits == 0) return;
  for (int64_t& reach : stencil.reaches) reach = (reach >> stencil.dropped_bits) + 2;
}

// Each output channel reads all the input channels of its group. The weights are still to be set.
Term grouped_term(const LayerContext& context, int64_t groups) {
  Term term = identity_term(context, context.layer.inputs[0]);
  term.outputs = {0, context.output().channels};
  term.group_outputs = context.output().channels / groups;
  term.group_inputs = context.input().channels / groups;
  return term;
}

// Gives the stencil the convolution's weights, scales and biases.
Stencil with_filters(const LayerContext& context, Stencil stencil) {
  const Conv& conv = *context.core<Conv>();
  if (conv.weights.type() != kInt8)
    refuse("it has weights of {}, but the accelerator computes on i8", to_string(conv.weights.type()));
  for (const auto& plane : weight_planes(conv)) {
    stencil.terms.emplace_back(grouped_term(context, conv.groups)).weights = plane;
  }
  for (int64_t channel = 0; channel < stencil.output.channels; ++channel) {
    const double scale =
        std::abs(conv.weight_quantization.at(channel).scale) * context.input_quantization().scale;
    // A channel with no scale has no weights left either: any scale that is easy to apply will do.
    stencil.affine.push_back({scale > 0 ? scale : first_rounding(context.layer).quantization.scale / 512,
                              conv.bias.empty() ? 0 : conv.bias.at(channel)});
  }
  bound_filter_sums(conv, context.input().type, context.input_quantization().zero_point, stencil);
  return stencil;
}

// Null unless the layer is a convolution that is not transposed.
const Conv* forward_conv(const LayerContext& context) {
  const auto* conv = context.core<Conv>();
  return conv != nullptr && !conv->transposed ? conv : nullptr;
}

std::optional<Reason> why_not_dense(const LayerContext& context) {
  const Conv* conv = forward_conv(context);
  return reason_unless(conv != nullptr && conv->groups == 1 && context.output().size.x == 1 &&
                           (conv->window.kernel.area() == 1 || conv->window.kernel == context.input().size),
                       "it is not a product with a constant matrix");
}

std::optional<Reason> why_not_conv2d(const LayerContext& context) {
  const Conv* conv = forward_conv(context);
  return reason_unless(conv != nullptr && conv->groups == 1, "it is not a convolution with one group");
}

std::optional<Reason> why_not_depthwise(const LayerContext& context) {
  const Conv* conv = forward_conv(context);
  return reason_unless(conv != nullptr && conv->groups > 1 && conv->groups == context.input().channels &&
                           conv->groups == context.output().channels,
                       "it is not a convolution with a group for each channel");
}

std::optional<Reason> why_not_depthwise_vector(const LayerContext& context) {
  if (auto reason = why_not_depthwise(context)) return reason;
  return why_no_depthwise_mode(context.config);
}

std::optional<Reason> why_not_grouped(const LayerContext& context) {
  return reason_unless(forward_conv(context) != nullptr, "it is not a convolution");
}

std::optional<Reason> why_not_transposed(const LayerContext& context) {
  const auto* conv = context.core<Conv>();
  return reason_unless(conv != nullptr && conv->transposed, "it is not a transposed convolution");
}

std::optional<Reason> why_not_matmul(const LayerContext& context) {
  return reason_unless(context.core<MatMul>() != nullptr || context.core<GatheredMatMul>() != nullptr,
                       "it is not a product of two activations");
}

// The weights are whole blocks, with zeros between the groups.
Stencil lower_to_blocks(const LayerContext& context) {
  return with_filters(context, sliding_stencil(context, context.core<Conv>()->window));
}

// The weights are vectors if each output channel reads one input channel, and otherwise blocks.
Stencil lower_to_vectors_or_blocks(const LayerContext& context) {
  return with_depthwise_mode(context.config, lower_to_blocks(context));
}

Stencil lower_transposed(const LayerContext& context) {
  const Window& window = context.core<Conv>()->window;
  return with_depthwise_mode(context.config, with_filters(context, transposed_stencil(context, window)));
}

// sum((a - za) * (b - zb)) = sum(a * b) - zb * sum(a) - za * sum(b - zb). This has the first two parts. Each
// value counts from its plane origin.
Stencil product_stencil(const LayerContext& context, const Operand& right, Memory memory) {
  Stencil stencil = sliding_stencil(context, {});
  Term term = grouped_term(context, 1);
  term.zero_point = plane_origin(term.input_type);
  const IntType right_type = context.activations.at(right.id).type;
  for (; term.weight_plane < plane_count(right_type); ++term.weight_plane) {
    for (int sample = 0; sample < context.config.batch(); ++sample) {
      Term& products = stencil.terms.emplace_back(term);
      products.runtime_weights = right.id;
      products.runtime_memory = memory;
      if (context.config.batch() > 1) products.sample = sample;
    }
    for (int rest = -byte_in_plane(right.quantization.zero_point, right_type, term.weight_plane);
         rest != 0;) {
      stencil.terms.emplace_back(term).uniform_weight = take_int8(rest);
    }
  }
  stencil.affine.assign(stencil.output.channels,
                        {context.input_quantization().scale * right.quantization.scale});
  bound_sums(stencil, reach_of_products(term.input_type, right_type, term.input_channels));
  return with_depthwise_mode(context.config, std::move(stencil));
}

Stencil lower_packed_matmul(const LayerContext& context, const MatMul& product, int left_zero_point) {
  if (context.config.batch() > 1) {
    Reason reason = why_no_gathering(context.config, true)
                        .value_or(why_no_gathering(context.config, false).value_or(Reason{}));
    reason.text = fmt::format("each of the {} batch rows needs weights of its own, and {}",
                              context.config.batch(), reason.text);
    throw Refusal{reason};
  }
  Stencil stencil = product_stencil(context, product.packed_matrix, Memory::kWgt);
  if (left_zero_point != 0) stencil.runtime_corrections = product.corrections;
  return stencil;
}

Stencil lower_gathered_matmul(const LayerContext& context, const GatheredMatMul& product,
                              int left_zero_point) {
  if (auto reason = why_no_gathering(context.config, product.transposed)) throw Refusal{*reason};
  const Activation& matrix = context.activations.at(product.matrix.id);
  refuse_unless(!product.transposed || matrix.channels % context.config.block_in() == 0,
                "its right side's {} channels are not whole blocks", matrix.channels);
  Stencil stencil =
      product_stencil(context, product.matrix, product.transposed ? Memory::kWgtRows : Memory::kWgtColumns);
  if (left_zero_point == 0) return stencil;
  refuse_unless(context.input().channels * matrix.type.count() <= kInt32.max(),
                "the sums of its right side's {} rows could pass 32 bits", context.input().channels);
  stencil.column_sums = {product.ones.value(), left_zero_point,
                         product.matrix.quantization.zero_point - plane_origin(matrix.type)};
  return stencil;
}

Stencil lower_matmul(const LayerContext& context) {
  const int left_zero_point = context.input_quantization().zero_point - plane_origin(context.input().type);
  if (const auto* product = context.core<GatheredMatMul>())
    return lower_gathered_matmul(context, *product, left_zero_point);
  return lower_packed_matmul(context, *context.core<MatMul>(), left_zero_point);
}

}  // namespace

std::optional<Reason> why_no_gathering(const Config& config, bool transposed) {
  if (!config.extensions.gather_weights) return lacks_extension("gather_weights");
  if (!config.extensions.requantize) return lacks_extension("requantize");
  const int vector = transposed ? config.block_in() : config.block_out();
  return reason_unless(config.batch() == 1 || (layers_can_share_a_launch(config) &&
                                               vector == std::min(config.block_in(), config.block_out())),
                       "unequal blocks put other samples inside each vector of them");
}

const Strategy kDenseStrategy{"dense", why_not_dense, lower_to_vectors_or_blocks};
const Strategy kConv2dStrategy{"conv2d", why_not_conv2d, lower_to_vectors_or_blocks};
const Strategy kDepthwiseVectorStrategy{"depthwise_vector", why_not_depthwise_vector,
                                        lower_to_vectors_or_blocks};
const Strategy kDepthwiseStrategy{"depthwise", why_not_depthwise, lower_to_blocks};
const Strategy kGroupedConv2dStrategy{"grouped_conv2d", why_not_grouped, lower_to_blocks};
const Strategy kConv2dTransposeStrategy{"conv2d_transpose", why_not_transposed, lower_transposed};
const Strategy kMatMulStrategy{"matmul", why_not_matmul, lower_matmul};

}  // namespace vtakit::accel
