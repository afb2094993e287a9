#include "compiler/quantize/weights.h"

#include <algorithm>
#include <cmath>

#include "compiler/quantize/slices.h"
#include "compiler/quantize/snr.h"

namespace vtakit::quantize {
namespace {

// A channel far smaller than the largest gains nothing from a finer scale, and would strain the multipliers.
constexpr double kLeastRelativeScale = 1e-6;

std::vector<float> choose_scales(const Tensor& weights, std::optional<int64_t> axis,
                                 std::span<const double> least_scales) {
  const std::span<const float> values = weights.values<float>();
  std::vector<float> scales(axis ? weights.shape()[*axis] : 1);
  for_each_element(weights, axis, [&](int64_t position, int64_t slice) {
    scales[slice] = std::max(scales[slice], std::abs(values[position]) / INT8_MAX);
  });
  const float largest = std::ranges::max(scales);
  for (float& scale : scales)
    scale = std::max<float>(scale, (largest > 0 ? largest : 1) * kLeastRelativeScale);
  for (size_t channel = 0; channel < least_scales.size(); ++channel) {
    float& scale = scales[channel % scales.size()];
    scale = std::max(scale, static_cast<float>(least_scales[channel]));
  }
  return scales;
}

}  // namespace

RoundedWeights round_weights(const Tensor& weights, std::optional<int64_t> axis,
                             std::span<const double> least_scales) {
  RoundedWeights rounded{Tensor(DType::kInt8, weights.shape()), axis,
                         choose_scales(weights, axis, least_scales)};
  const std::span<const float> values = weights.values<float>();
  const std::span<int8_t> integers = rounded.integers.values<int8_t>();
  for_each_element(weights, axis, [&](int64_t position, int64_t slice) {
    integers[position] = static_cast<int8_t>(std::lrint(values[position] / double{rounded.scales[slice]}));
  });
  return rounded;
}

void compensate_rounding(const Filters& filters, const Tensor& weights, const Correlations& correlations,
                         RoundedWeights& rounded) {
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
        integers[position] =
            static_cast<int8_t>(std::lrint(std::clamp<double>(targets[i], -INT8_MAX, INT8_MAX)));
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

}  // namespace vtakit::quantize
