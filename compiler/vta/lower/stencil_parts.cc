#include "compiler/vta/lower/stencil_parts.h"

#include <numeric>

#include "support/integers.h"

namespace vtakit::accel {
namespace {

// Planning takes time and memory for each tap, and for each phase of a transposed convolution.
constexpr int64_t kMaxWindowTaps = 1 << 24;
constexpr int64_t kMaxEnlargement = 512;

using AxisOf = int64_t Extent::*;

Axis sliding_axis(const Window& window, Extent input, Extent output, AxisOf axis) {
  return {.inputs = input.*axis,
          .outputs = output.*axis,
          .taps = window.kernel.*axis,
          .stride = window.stride.*axis,
          .dilation = window.dilation.*axis,
          .origin = -(window.pad_before.*axis)};
}

// Outputs that are equal modulo the stride meet the same taps of a transposed convolution, and read
// consecutive inputs. Each such phase is a plain convolution, with no zeros inserted.
std::vector<Axis> transposed_phases(const Window& window, Extent input, Extent output, AxisOf axis) {
  const int64_t stride = window.stride.*axis;
  const int64_t dilation = window.dilation.*axis;
  const int64_t common = std::gcd(stride, dilation);
  std::vector<Axis> phases;
  for (int64_t first = 0; first < std::min(stride, output.*axis); ++first) {
    Axis phase{.inputs = input.*axis,
               .outputs = ceil_div(output.*axis - first, stride),
               .taps = 0,
               .dilation = dilation / common,
               .weight_step = -stride / common,
               .first_output = first,
               .output_step = stride};
    for (int64_t tap = 0; tap < window.kernel.*axis; ++tap) {
      const int64_t reach = first + window.pad_before.*axis - tap * dilation;
      if (reach % stride != 0) continue;
      ++phase.taps;
      phase.first_weight = tap;
      phase.origin = reach / stride;
    }
    phases.push_back(phase);
  }
  return phases;
}

}  // namespace

Stencil sliding_stencil(const LayerContext& context, const Window& window) {
  refuse_unless(window.kernel.area() <= kMaxWindowTaps, "its window has {} taps, past the accelerator's {}",
                window.kernel.area(), kMaxWindowTaps);
  const Extent input = context.input().size;
  const Activation& output = context.output();
  return {.output = output,
          .kernel = window.kernel,
          .rows = {sliding_axis(window, input, output.size, &Extent::y)},
          .columns = {sliding_axis(window, input, output.size, &Extent::x)}};
}

Stencil transposed_stencil(const LayerContext& context, const Window& window) {
  const int64_t factor = std::max(window.stride.y, window.stride.x);
  refuse_unless(factor <= kMaxEnlargement, "it enlarges {} times, past the accelerator's {}", factor,
                kMaxEnlargement);
  const Extent input = context.input().size;
  const Activation& output = context.output();
  return {.output = output,
          .kernel = window.kernel,
          .rows = transposed_phases(window, input, output.size, &Extent::y),
          .columns = transposed_phases(window, input, output.size, &Extent::x)};
}

Term identity_term(const LayerContext& context, const Operand& operand, int64_t first_channel) {
  const int64_t count = context.activations.at(operand.id).channels;
  return {.input = operand.id,
          .input_channels = count,
          .input_type = context.activations.at(operand.id).type,
          .zero_point = operand.quantization.zero_point,
          .outputs = {first_channel, first_channel + count}};
}

std::optional<Reason> why_no_depthwise_mode(const Config& config) {
  if (!config.extensions.depthwise) return Reason{"the config lacks the depthwise extension", "depthwise"};
  return reason_unless(config.block_in() == config.block_out(),
                       "the depthwise mode needs equal input and output blocks");
}

void use_depthwise_mode(const Config& config, Term& term) {
  term.depthwise = !term.runtime_weights && term.group_inputs == 1 && term.group_outputs == 1 &&
                   term.outputs.begin % config.block_out() == 0 && !why_no_depthwise_mode(config);
}

Stencil with_depthwise_mode(const Config& config, Stencil stencil) {
  for (Term& term : stencil.terms) use_depthwise_mode(config, term);
  return stencil;
}

Span centred_range(IntType type, int zero_point) {
  return {type.min() - zero_point, type.max() - zero_point + 1};
}

void bound_sums(Stencil& stencil, int64_t reach) {
  const int64_t limit = kSumLimit << stencil.top_place() * kPlaneBits;
  refuse_unless(reach <= limit, "its sums could reach {}, past the accumulators' {}", reach, limit);
  stencil.dropped_bits = bits_to_drop(reach);
  stencil.sum_range = {-kSumLimit, kSumLimit + 1};
  for (Affine& lane : stencil.affine) lane.scale *= 1 << stencil.dropped_bits;
}

}  // namespace vtakit::accel
