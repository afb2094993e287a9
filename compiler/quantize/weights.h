// Rounds the constant operand of a product to symmetric integers of 8 or 4 bits.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compiler/quantize/calibration/correlations.h"
#include "compiler/quantize/quantize.h"

namespace vtakit::quantize {

struct RoundedWeights {
  Tensor integers;              // int8, whatever the bits.
  std::optional<int64_t> axis;  // That the scales run along, unless there is one for all.
  std::vector<float> scales;

  // Also for the output channels of a grouped ConvTranspose, whose groups share their scales.
  float scale_of(int64_t channel) const { return scales[channel % std::ssize(scales)]; }
};

// A product's filters, and what their rounding does to its sums.
struct RoundedFilters {
  RoundedWeights weights;
  // For each output channel. A bias that is the product's own input has the shifts taken out already.
  Reals mean_shifts;
  std::optional<Reals> bias;
  double snr_db = 0;
};

// For a constant that is no filters: one scale for all, and each weight to its nearest step.
RoundedWeights round_constant(const Tensor& weights);

// The product has filters_of(). Its input has 8 bits at `input_scale`, or more.
RoundedFilters round_filters(const Graph& graph, const Node& product, int bits, double input_scale,
                             const Correlations& correlations, const Options& options);

// The values of a constant that holds one for each of `channels`, along its last axis.
std::optional<Reals> channel_values(const Graph& graph, ValueId id, int64_t channels);

// Leaves the rest of an int32 for the sum of products.
inline constexpr double kLargestBias = 1 << 28;

}  // namespace vtakit::quantize
