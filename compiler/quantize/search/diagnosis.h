// A quantised model that is too noisy, and what is known about it.
#pragma once

#include "compiler/quantize/search/harm.h"

namespace vtakit::quantize {

// Each noise is that of the worst output.
struct Diagnosis {
  const Calibrated& model;
  const Widths& widths;
  std::span<const Rounding> roundings;
  Switchboard& switchboard;
  double noise;  // As it is.
  double limit;  // The most that the user accepts.

  // What a search should measure. It is fitted to the samples, so it aims 2 dB higher in order to hold on
  // other inputs; and higher still if its own few samples miss some of the noise.
  double goal() const {
    constexpr double kMarginDb = 2;
    return limit * to_noise(kMarginDb) * std::min(1.0, switchboard.noise(all_roundings(model.plan)) / noise);
  }
};

}  // namespace vtakit::quantize
