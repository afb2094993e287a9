// Measures what quantising cost, by running the float and the quantised graph side by side.
#pragma once

#include "compiler/quantize/quality/harm.h"

namespace vtakit::quantize {

struct Noise {
  std::vector<OutputNoise> outputs;
  double worst = 0;                      // The noise of the worst output.
  std::map<ValueId, double> tensors_db;  // For each activation, with all that earlier layers pass on.
};

// `exact` has the sizes of the samples.
Noise measure_noise(const Graph& exact, const Rewritten& rewritten, const Yardstick& yardstick,
                    const Dataset& samples, const Options& options);

// The quantised layers, the most harmful first.
std::vector<LayerNoise> rank_layers(const Graph& exact, const Rewritten& rewritten,
                                    std::span<const Rounding> roundings, const Noise& noise,
                                    const Harms& harms);

}  // namespace vtakit::quantize
