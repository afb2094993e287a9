#include "compiler/quantize/weights.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "compiler/quantize/slices.h"
#include "compiler/quantize/snr.h"

namespace vtakit::quantize {
namespace {

// A channel far smaller than the largest gains nothing from a finer scale, and would strain the multipliers.
constexpr double kLeastRelativeScale = 1e-6;

int largest_integer(int bits) { return (1 << (bits - 1)) - 1; }

int8_t nearest_integer(double steps, int bits) {
  return static_cast<int8_t>(
      std::lrint(std::clamp<double>(steps, -largest_integer(bits), largest_integer(bits))));
}

// With as few steps as 4 bits give, it pays to clip the largest weights of a slice.
void shrink_to_least_error(const Tensor& weights, std::optional<int64_t> axis, int largest,
                           std::vector<float>& scales) {
  const std::span<const float> values = weights.values<float>();
  const std::vector<float> full = scales;
  Reals least(scales.size(), HUGE_VAL);
  for (int percent = 100; percent >= 40; percent -= 5) {
    const auto scale_of = [&](int64_t slice) { return full[slice] * static_cast<float>(percent) / 100; };
    Reals errors(scales.size());
    for_each_element(weights, axis, [&](int64_t position, int64_t slice) {
      const double steps = values[position] / scale_of(slice);
      const double error =
          (std::clamp<double>(std::rint(steps), -largest, largest) - steps) * scale_of(slice);
      errors[slice] += error * error;
    });
    for (int64_t slice = 0; slice < std::ssize(scales); ++slice) {
      if (errors[slice] < least[slice]) scales[slice] = scale_of(slice);
      least[slice] = std::min(least[slice], errors[slice]);
    }
  }
}

// `least_scales` has an entry for each output channel, or none.
std::vector<float> choose_scales(const Tensor& weights, std::optional<int64_t> axis, int bits,
                                 std::span<const double> least_scales) {
  const std::span<const float> values = weights.values<float>();
  std::vector<float> scales(axis ? weights.shape()[*axis] : 1);
  for_each_element(weights, axis, [&](int64_t position, int64_t slice) {
    scales[slice] =
        std::max(scales[slice], std::abs(values[position]) / static_cast<float>(largest_integer(bits)));
  });
  const float largest = std::ranges::max(scales);
  for (float& scale : scales)
    scale = std::max<float>(scale, (largest > 0 ? largest : 1) * kLeastRelativeScale);
  if (bits < 8) shrink_to_least_error(weights, axis, largest_integer(bits), scales);
  for (size_t channel = 0; channel < least_scales.size(); ++channel) {
    float& scale = scales[channel % scales.size()];
    scale = std::max(scale, static_cast<float>(least_scales[channel]));
  }
  return scales;
}

RoundedWeights round_to_nearest(const Tensor& weights, std::optional<int64_t> axis, int bits,
                                std::span<const double> least_scales) {
  RoundedWeights rounded{Tensor(DType::kInt8, weights.shape()), axis,
                         choose_scales(weights, axis, bits, least_scales)};
  const std::span<const float> values = weights.values<float>();
  const std::span<int8_t> integers = rounded.integers.values<int8_t>();
  for_each_element(weights, axis, [&](int64_t position, int64_t slice) {
    integers[position] = nearest_integer(values[position] / double{rounded.scales[slice]}, bits);
  });
  return rounded;
}

// Rounds again with the same scales, one weight after another, and lets those that are still to come make up
// for each error. The weights end up further from their values, and the sums closer to theirs.
void compensate_rounding(const Filters& filters, const Tensor& weights, const Correlations& correlations,
                         int bits, RoundedWeights& rounded) {
  const std::span<const float> values = weights.values<float>();
  const std::span<int8_t> integers = rounded.integers.values<int8_t>();
  // A group's weights are a matrix, with a row for each sum or else a column.
  const int64_t terms = correlations.terms();
  const int64_t sums = weights.count() / filters.groups / terms;
  const int64_t sum_stride = filters.outputs_first ? terms : 1;
  const int64_t term_stride = filters.outputs_first ? 1 : sums;

  for (const Correlations::Block& block : correlations.blocks()) {
    const Reals feedback = correlations.feedback(block);
    Reals targets(block.size);
    for (int64_t sum = 0; sum < sums; ++sum) {
      const int64_t start = block.group * sums * terms + sum * sum_stride + block.first * term_stride;
      const double scale = rounded.scale_of(block.group * filters.outputs + sum / (sums / filters.outputs));
      for (int64_t i = 0; i < block.size; ++i) targets[i] = values[start + i * term_stride] / scale;
      for (int64_t i = block.size - 1; i >= 0; --i) {
        const int64_t position = start + i * term_stride;
        integers[position] = nearest_integer(targets[i], bits);
        const double error = integers[position] - values[position] / scale;
        const double* shares = &feedback[i * block.size];
        for (int64_t j = 0; j < i; ++j) targets[j] -= shares[j] * error;
      }
    }
  }
}

double snr_db(const Tensor& weights, const RoundedWeights& rounded) {
  const std::span<const float> values = weights.values<float>();
  const std::span<const int8_t> integers = rounded.integers.values<int8_t>();
  SnrMeter meter;
  for_each_element(weights, rounded.axis, [&](int64_t position, int64_t slice) {
    meter.add(values[position], integers[position] * double{rounded.scales[slice]});
  });
  return meter.decibels();
}

// By how much the rounding moves the mean of each output channel.
Reals mean_shifts(const Node& product, const Filters& filters, const Tensor& weights,
                  const RoundedWeights& rounded, const Reals& term_means) {
  const std::span<const float> values = weights.values<float>();
  const std::span<const int8_t> integers = rounded.integers.values<int8_t>();
  Reals scales;
  for (int64_t output = 0; output < filters.output_channels(); ++output)
    scales.push_back(rounded.scale_of(output));
  const int64_t terms_of_a_channel = std::ssize(term_means) / filters.input_channels();
  Reals shifts(scales.size());
  filters.for_each_weight([&](int64_t position, int64_t output, int64_t input) {
    const double mean = term_means[input * terms_of_a_channel + position % terms_of_a_channel];
    shifts[output] += (integers[position] * scales[output] - values[position]) * mean;
  });
  if (product.op != "ConvTranspose") return shifts;
  // Its taps are spread over the outputs of one stride.
  const auto spread = static_cast<double>(element_count(product.attributes.ints("strides", {})));
  for (double& shift : shifts) shift /= spread;
  return shifts;
}

// One value for each output channel, if the product can take its bias in that form.
std::optional<Reals> own_bias(const Graph& graph, const Node& product, int64_t channels) {
  const Attributes& attributes = product.attributes;
  if (product.op == "MatMul" || attributes.real("alpha", 1) != 1 || attributes.real("beta", 1) != 1)
    return std::nullopt;
  return product.input(2) == kNoValue ? Reals(channels) : channel_values(graph, product.inputs[2], channels);
}

}  // namespace

RoundedWeights round_constant(const Tensor& weights) {
  return round_to_nearest(weights, std::nullopt, 8, {});
}

RoundedFilters round_filters(const Graph& graph, const Node& product, int bits, double input_scale,
                             const Correlations& correlations, const Options& options) {
  const Filters filters = filters_of(graph, product).value();
  const Tensor& weights = *graph.constant(product.inputs[1]);
  RoundedFilters result{.mean_shifts = Reals(filters.output_channels()),
                        .bias = own_bias(graph, product, filters.output_channels())};
  Reals least_scales;
  for (const double value : result.bias.value_or(Reals{}))
    least_scales.push_back(std::abs(value) / kLargestBias / input_scale);
  result.weights = round_to_nearest(
      weights, options.per_channel ? std::optional(filters.output_axis()) : std::nullopt, bits, least_scales);
  if (!options.round_nearest) compensate_rounding(filters, weights, correlations, bits, result.weights);
  if (options.correct_bias)
    result.mean_shifts = mean_shifts(product, filters, weights, result.weights, correlations.means());
  if (result.bias)
    std::ranges::transform(*result.bias, result.mean_shifts, result.bias->begin(), std::minus());
  result.snr_db = snr_db(weights, result.weights);
  return result;
}

std::optional<Reals> channel_values(const Graph& graph, ValueId id, int64_t channels) {
  const Tensor* tensor = graph.constant(id);
  if (tensor == nullptr || tensor->count() != channels ||
      (channels > 1 && tensor->shape().back() != channels))
    return std::nullopt;
  return Reals(tensor->values<float>().begin(), tensor->values<float>().end());
}

}  // namespace vtakit::quantize
