// Says how much an error in a model's outputs matters.
//
// The signal is what varies between samples, so an offset such as 1013 hPa counts for nothing. Channels are
// grouped into bands of like size, and an output is as noisy as its worst band, so boxes in pixels do not
// drown the scores beside them.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "compiler/quantize/quality/judged_tensors.h"
#include "compiler/quantize/quality/variation.h"

namespace vtakit::quantize {

// Noise power over signal power, and back. An exact result has infinite decibels.
inline double to_decibels(double noise) { return -10 * std::log10(noise); }
inline double to_noise(double decibels) { return std::pow(10, -decibels / 10); }

class Yardstick {
 public:
  // The squared errors of some runs, for each band.
  struct Errors {
    Reals sums;
    int64_t runs = 0;

    void add(const Errors& more);
  };

  Yardstick(std::vector<JudgedTensor> tensors, std::span<const Variation> variations);

  const std::vector<JudgedTensor>& tensors() const { return tensors_; }

  // Each list holds one run's values of tensors(), in that order.
  Errors compare(std::span<const Tensor> exact, std::span<const Tensor> noisy) const;

  // Noise power over signal power: for one output, and for the worst.
  double noise(const Errors& errors, size_t output) const;
  double noise(const Errors& errors) const;

 private:
  struct Band {
    size_t output;
    double signal = 0;  // For one sample.
  };

  // A tensor is [outer][channel][run].
  struct Layout {
    int64_t run;
    std::vector<size_t> band_of_channel;
  };

  std::vector<JudgedTensor> tensors_;
  std::vector<Layout> layouts_;
  std::vector<Band> bands_;
};

}  // namespace vtakit::quantize
