// Chooses the layers to leave in float: those that spare the outputs most noise for the work that they give
// the host.
#pragma once

#include <string>

#include "compiler/quantize/quality/harm.h"

namespace vtakit::quantize {

// A quantised model that is too noisy, and what is known about it.
struct Diagnosis {
  const Graph& graph;  // In float, with the sizes of the samples.
  const Texts& float_layers;
  const Plan& plan;
  std::span<const Rounding> roundings;
  const Harms& harms;
  Switchboard& switchboard;
  double noise;  // Of the worst output, on all the samples.
};

// Further layers to leave in float, so that the noise falls to `goal`, or as near to that as
// it can. None if only one product is left to quantise and nothing else can be spared.
Texts choose_float_layers(const Diagnosis& diagnosis, double goal);

}  // namespace vtakit::quantize
