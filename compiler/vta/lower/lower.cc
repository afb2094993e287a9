#include "compiler/vta/lower/lower.h"

#include <cmath>
#include <numeric>
#include <set>

#include "compiler/vta/ir/refusal.h"
#include "support/integers.h"

namespace vtakit::accel {
namespace {

// Weighted sums are all taken to reach this far, so that how they are rescaled, and so how they round, cannot
// depend on how a config packs the weights. A bias as large again still fits 32 bits.
constexpr int64_t kSumLimit = 1'000'000'000;
// The array multiplies 8-bit integers. Less a zero point, each may be this large.
constexpr int64_t kLargestInput = kInt8.count() - 1;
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

// Takes from `rest` as much as an int8 holds.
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

// The largest sum of one output channel's weight magnitudes; it is only counted where it could matter.
int64_t weight_magnitude(const Conv& conv) {
  const auto per_channel = static_cast<int64_t>(conv.weights.size() / conv.weight_quantization.size());
  const int64_t bound = per_channel * (conv.weights.type().count() - 1);
  if (bound * kLargestInput <= kSumLimit) return bound;
  std::vector<int64_t> sums(conv.weight_quantization.size());
  for (int64_t index = 0; index < conv.weights.size(); ++index) {
    const int64_t channel = index / per_channel;
    sums[channel] += std::abs(conv.weights[index] - conv.weight_quantization[channel].zero_point);
  }
  return std::ranges::max(sums);
}

Span checked_sum_range(int64_t weight_magnitude) {
  refuse_unless(weight_magnitude * kLargestInput <= kSumLimit,
                "its sums could reach {}, past the accumulators' {}", weight_magnitude * kLargestInput,
                kSumLimit);
  return {-kSumLimit, kSumLimit + 1};
}

class Lowering {
 public:
  Lowering(const std::vector<Activation>& activations, const Layer& layer)
      : activations_(activations), layer_(layer), input_(activations.at(layer.inputs.at(0).id)) {
    stencil_.output = activations.at(layer.output);
    slide(Window{});
  }

  Stencil run() && {
    for (const ActivationId id : activations_read(layer_)) require_native(activations_.at(id).type);
    require_native(stencil_.output.type);
    std::visit([this](const auto& core) { lower(core); }, layer_.core);
    flatten_if_pointwise();
    return std::move(stencil_);
  }

 private:
  int64_t channels() const { return stencil_.output.channels; }
  Quantization input_quantization() const { return layer_.inputs[0].quantization; }

  static void require_native(IntType type) {
    if (type != kInt8) refuse("it has a tensor of {}, but the accelerator computes on i8", to_string(type));
  }

  // What an input less its zero point may be.
  static Span centred_range(IntType type, int zero_point) {
    return {type.min() - zero_point, type.max() - zero_point + 1};
  }

  void slide(const Window& window) {
    refuse_unless(window.kernel.area() <= kMaxWindowTaps, "its window has {} taps, past the accelerator's {}",
                  window.kernel.area(), kMaxWindowTaps);
    stencil_.kernel = window.kernel;
    stencil_.rows = {sliding_axis(window, input_.size, stencil_.output.size, &Extent::y)};
    stencil_.columns = {sliding_axis(window, input_.size, stencil_.output.size, &Extent::x)};
  }

  void scatter(const Window& window) {
    const int64_t factor = std::max(window.stride.y, window.stride.x);
    refuse_unless(factor <= kMaxEnlargement, "it enlarges {} times, past the accelerator's {}", factor,
                  kMaxEnlargement);
    stencil_.kernel = window.kernel;
    stencil_.rows = transposed_phases(window, input_.size, stencil_.output.size, &Extent::y);
    stencil_.columns = transposed_phases(window, input_.size, stencil_.output.size, &Extent::x);
  }

  // Copies the operand's channels to those from `first_channel` on.
  Term identity(const Operand& operand, int64_t first_channel = 0) const {
    const int64_t count = activations_.at(operand.id).channels;
    return {.input = operand.id,
            .input_channels = count,
            .zero_point = operand.quantization.zero_point,
            .outputs = {first_channel, first_channel + count}};
  }

  Term weighted(int64_t groups) const {
    Term term = identity(layer_.inputs[0]);
    term.outputs = {0, channels()};
    term.group_outputs = channels() / groups;
    term.group_inputs = input_.channels / groups;
    return term;
  }

  void lower(const Conv& conv) {
    require_native(conv.weights.type());
    conv.transposed ? scatter(conv.window) : slide(conv.window);
    for (const auto& plane : weight_planes(conv)) {
      stencil_.terms.emplace_back(weighted(conv.groups)).weights = plane;
    }
    stencil_.sum_range = checked_sum_range(weight_magnitude(conv));
    for (int64_t channel = 0; channel < channels(); ++channel) {
      const double scale = std::abs(conv.weight_quantization.at(channel).scale) * input_quantization().scale;
      // A channel with no scale has no weights left either: any scale that is easy to apply will do.
      stencil_.affine.push_back({scale > 0 ? scale : first_rounding(layer_).quantization.scale / 512,
                                 conv.bias.empty() ? 0 : conv.bias.at(channel)});
    }
  }

  // sum((a - za) * (b - zb)) = sum(a * b) - zb * sum(a) - za * sum(b - zb), and the host gives the last part.
  void lower(const MatMul& matmul) {
    Term term = weighted(1);
    term.zero_point = 0;
    stencil_.terms.emplace_back(term).runtime_weights = matmul.packed_matrix.id;
    for (int rest = -matmul.packed_matrix.quantization.zero_point; rest != 0;) {
      stencil_.terms.emplace_back(term).uniform_weight = take_int8(rest);
    }
    if (input_quantization().zero_point != 0) stencil_.runtime_corrections = matmul.corrections;
    stencil_.sum_range = checked_sum_range(input_.channels * kLargestInput);
    stencil_.affine.assign(channels(),
                           {input_quantization().scale * matmul.packed_matrix.quantization.scale});
  }

  void lower(const Pool& pool) {
    slide(pool.window);
    stencil_.terms = {identity(layer_.inputs[0])};
    const auto [scale, zero_point] = input_quantization();
    if (pool.kind == Pool::Kind::kMax) {
      stencil_.maximum = true;
      stencil_.terms[0].zero_point = 0;
      stencil_.sum_range = centred_range(input_.type, 0);
      stencil_.affine.assign(channels(), {scale, -zero_point * scale});
      return;
    }
    const auto tap_counts = [&](Axis& axis, int64_t pad_after) {
      axis.counted = pool.count_padding ? Span{axis.origin, axis.inputs + pad_after} : Span{0, axis.inputs};
      std::set<int64_t> counts;
      for (int64_t p = 0; p < axis.outputs; ++p) counts.insert(axis.taps_in(*axis.counted, p).size());
      return counts;
    };
    std::set<int64_t> divisors;
    const std::set<int64_t> column_counts = tap_counts(stencil_.columns[0], pool.pad_after.x);
    for (const int64_t rows : tap_counts(stencil_.rows[0], pool.pad_after.y)) {
      for (const int64_t columns : column_counts) divisors.insert(rows * columns);
    }
    refuse_unless(!divisors.contains(0),
                  "one of its windows lies wholly in the padding, and so has no average");
    stencil_.divisors.assign(divisors.begin(), divisors.end());
    for (const int64_t divisor : divisors) {
      stencil_.affine.insert(stencil_.affine.end(), channels(), {scale / static_cast<double>(divisor)});
    }
    const int64_t taps = pool.window.kernel.area();
    checked_sum_range(taps);
    const Span inputs = centred_range(input_.type, zero_point);
    stencil_.sum_range = {taps * inputs.begin, taps * (inputs.end - 1) + 1};
  }

  void lower(const Concat& /*concat*/) {
    for (const Operand& operand : layer_.inputs) {
      const Term& term = stencil_.terms.emplace_back(identity(operand, std::ssize(stencil_.affine)));
      stencil_.affine.insert(stencil_.affine.end(), term.input_channels, {operand.quantization.scale});
      const Span inputs = centred_range(activations_.at(operand.id).type, term.zero_point);
      stencil_.sum_range = {std::min(stencil_.sum_range.begin, inputs.begin),
                            std::max(stencil_.sum_range.end, inputs.end)};
    }
  }

  void lower(const Upsample& upsample) {
    lower(Concat{});
    scatter({.kernel = upsample.factor, .stride = upsample.factor});
  }

  // Where each pixel depends on itself alone, all images are one column of pixels, which tiles best.
  void flatten_if_pointwise() {
    const auto is_identity = [](const std::vector<Axis>& phases) {
      return phases == std::vector{Axis{.inputs = phases[0].inputs, .outputs = phases[0].inputs}};
    };
    if (!is_identity(stencil_.rows) || !is_identity(stencil_.columns) || stencil_.terms[0].runtime_weights)
      return;
    const int64_t pixels = stencil_.output.pixels();
    stencil_.output = {1, {pixels, 1}, channels(), stencil_.output.type};
    stencil_.rows = {{.inputs = pixels, .outputs = pixels}};
    stencil_.columns = {{}};
  }

  const std::vector<Activation>& activations_;
  const Layer& layer_;
  Activation input_;
  Stencil stencil_;
};

}  // namespace

Stencil to_stencil(const std::vector<Activation>& activations, const Layer& layer) {
  return Lowering(activations, layer).run();
}

}  // namespace vtakit::accel
