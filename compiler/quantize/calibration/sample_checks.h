// Refuses calibration data that could only give a useless model.
#pragma once

#include <span>

#include "compiler/quantize/quantize.h"

namespace vtakit::quantize {

// Fails on samples that are empty or never vary.
void check_samples(const Dataset& samples);

// Fails, naming the input or the node where it starts, if the float graph's `result` for this sample is
// spoilt by NaN. What the model discards on the way, as it does padded rows, may hold anything.
void check_result(const Graph& graph, std::span<const Tensor> sample, ValueId id, const Tensor& result);

}  // namespace vtakit::quantize
