// Rounds the constant operand of a product to symmetric int8.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compiler/quantize/correlations.h"

namespace vtakit::quantize {

struct RoundedWeights {
  Tensor integers;
  std::optional<int64_t> axis;  // That the scales run along, unless there is one for all.
  std::vector<float> scales;

  // Also for the output channels of a grouped ConvTranspose, whose groups share their scales.
  float scale_of(int64_t channel) const { return scales[channel % std::ssize(scales)]; }
};

// Rounds each weight to the nearest step. `least_scales` has an entry for each output channel, or none.
RoundedWeights round_weights(const Tensor& weights, std::optional<int64_t> axis,
                             std::span<const double> least_scales = {});

// Rounds again with the same scales, one weight after another, and lets those that are still to come make up
// for each error. The weights end up further from their values, and the sums closer to theirs.
void compensate_rounding(const Filters& filters, const Tensor& weights, const Correlations& correlations,
                         RoundedWeights& rounded);

double snr_db(const Tensor& weights, const RoundedWeights& rounded);

// By how much the rounding moves the mean of each output channel.
Reals mean_shifts(const Node& product, const Filters& filters, const Tensor& weights,
                  const RoundedWeights& rounded, const Reals& term_means);

}  // namespace vtakit::quantize
