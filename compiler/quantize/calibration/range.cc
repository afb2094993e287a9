#include "compiler/quantize/calibration/range.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace vtakit::quantize {
namespace {

constexpr double kSteps = 255;
// Small enough to lose nothing, and large enough that products of two scales are normal floats.
constexpr double kLeastScale = 1e-15;

}  // namespace

bool all_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

Grid grid_over(const Range& range, int bits) {
  const int32_t count = 1 << bits;
  const double width = range.max > range.min ? range.max - range.min : 1;
  const double scale = std::max(width / (count - 1), kLeastScale);
  return {bits, static_cast<float>(scale), static_cast<int32_t>(std::lround(-range.min / scale)) - count / 2};
}

Grid symmetric_grid_over(const Range& range, int bits) {
  const int32_t zero_point = bits == 16 ? 128 : 0;
  const double reach = range.width() > 0 ? range.mirrored().max : 1;
  const double scale = std::max(reach / ((1 << (bits - 1)) - 1 - zero_point), kLeastScale);
  return {bits, static_cast<float>(scale), zero_point};
}

void Histogram::add(std::span<const float> values) {
  if (range_.min == range_.max) return;
  const double bins_per_unit = kBins / (range_.max - range_.min);
  for (const float value : values) {
    if (!std::isfinite(value)) continue;
    const double position = std::clamp((value - range_.min) * bins_per_unit, 0.0, kBins - 1.0);
    counts_[static_cast<int>(position)] += value != 0 ? 1 : 0;
  }
}

Range Histogram::percentile_range(double percent) const {
  const double spare = std::reduce(counts_.begin(), counts_.end(), 0.0) * (100 - percent) / 100;
  const auto bins_left_out = [&](auto count) {
    int bins = 0;
    for (double passed = *count; passed <= spare && bins < kBins - 1; ++bins) passed += *++count;
    return bins;
  };
  return {std::min(value_at(bins_left_out(counts_.begin())), 0.0),
          std::max(value_at(kBins - bins_left_out(counts_.rbegin())), 0.0)};
}

Range Histogram::least_error_range(bool is_symmetric) const {
  // The error is convex, so moving each end inwards while that helps finds its minimum.
  constexpr double kShrink = 0.98;
  Range best = is_symmetric ? range_.mirrored() : range_;
  double least_error = squared_error(best);
  for (bool improved = true; improved;) {
    improved = false;
    for (const auto end : {&Range::min, &Range::max}) {
      Range narrower = best;
      narrower.*end *= kShrink;
      if (is_symmetric) narrower = {-std::abs(narrower.*end), std::abs(narrower.*end)};
      const double error = squared_error(narrower);
      if (error >= least_error) continue;
      best = narrower;
      least_error = error;
      improved = true;
    }
  }
  return best;
}

double Histogram::value_at(double position) const {
  return std::lerp(range_.min, range_.max, position / kBins);
}

double Histogram::squared_error(const Range& kept) const {
  const double step = (kept.max - kept.min) / kSteps;
  double total = 0;
  for (int bin = 0; bin < kBins; ++bin) {
    const double value = value_at(bin + 0.5);
    const double clipped = value - std::clamp(value, kept.min, kept.max);
    total += static_cast<double>(counts_[bin]) * (clipped * clipped + step * step / 12);
  }
  return total;
}

}  // namespace vtakit::quantize
