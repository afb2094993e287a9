// Signal-to-noise ratios.
#pragma once

#include <cmath>
#include <span>

#include "support/tensor.h"

namespace vtakit::quantize {

class SnrMeter {
 public:
  // What the float model does not compute as a finite number is left out.
  void add(double exact, double approximate) {
    if (!std::isfinite(exact)) return;
    signal_ += exact * exact;
    noise_ += (approximate - exact) * (approximate - exact);
  }

  void add(const Tensor& exact, const Tensor& approximate) {
    const std::span<const float> left = exact.values<float>();
    const std::span<const float> right = approximate.values<float>();
    for (size_t i = 0; i < left.size(); ++i) add(left[i], right[i]);
  }

  // In the L2 norm.
  double relative_error() const { return noise_ == 0 ? 0 : std::sqrt(noise_ / signal_); }
  double decibels() const { return -20 * std::log10(relative_error()); }

 private:
  double signal_ = 0;
  double noise_ = 0;
};

}  // namespace vtakit::quantize
