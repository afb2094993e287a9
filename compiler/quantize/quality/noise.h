// Measures what quantising cost, by running the float and the quantised graph side by side.
#pragma once

#include "compiler/quantize/search/harm.h"

namespace vtakit::quantize {

struct Noise {
  std::vector<OutputNoise> outputs;
  double worst = 0;                      // The noise of the worst output.
  std::map<ValueId, double> tensors_db;  // For each activation, with all that earlier layers pass on.
};

Noise measure_noise(const Calibrated& model, const Rewritten& rewritten, Bench& bench);

// The quantised layers, the most harmful first. `noise` may lack the tensors' figures.
std::vector<LayerNoise> rank_layers(const Calibrated& model, const Widths& widths,
                                    std::span<const Rounding> roundings, const Noise& noise,
                                    const Harms& harms);

}  // namespace vtakit::quantize
