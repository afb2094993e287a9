// The real numbers that a tensor spans, and the grid of integers that covers them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

namespace vtakit::quantize {

// Always holds zero, which padding needs to be exact.
struct Range {
  double min = 0;
  double max = 0;

  // Passes over what is no finite number: the model discards that, or its outputs would show it.
  void include(double value) {
    if (value < min && value > -HUGE_VAL) min = value;
    if (value > max && value < HUGE_VAL) max = value;
  }

  void include(std::span<const float> values) {
    for (const float value : values) include(value);
  }

  void include(const Range& other) {
    include(other.min);
    include(other.max);
  }

  double width() const { return max - min; }
  Range mirrored() const { return {std::min(min, -max), std::max(max, -min)}; }
};

bool all_finite(std::span<const float> values);

// real = scale * (integer - zero_point), for signed integers
struct Grid {
  int bits = 8;
  float scale = 1;
  int32_t zero_point = 0;
};

Grid grid_over(const Range& range, int bits);
// With the zero point that costs a product nothing: 0, or 128 for 16 bits, whose planes start from there.
Grid symmetric_grid_over(const Range& range, int bits);

// Counts the values that rounding can harm: all finite ones but the zeros.
class Histogram {
 public:
  // Values outside `range` count as its ends.
  explicit Histogram(const Range& range) : range_(range) {}

  void add(std::span<const float> values);

  // Leaves out the largest and the smallest 100 - `percent` percent of the values.
  Range percentile_range(double percent) const;
  // Balances the squared errors of clipping and of rounding. The ends of a symmetric one move together.
  Range least_error_range(bool is_symmetric) const;

 private:
  static constexpr int kBins = 2048;

  // The real number at a position between 0 and kBins.
  double value_at(double position) const;
  double squared_error(const Range& kept) const;

  Range range_;
  std::array<int64_t, kBins> counts_{};
};

}  // namespace vtakit::quantize
