// Appends real arithmetic to what a layer computes ahead of its rounding. A function that returns false has
// found no exact place for it, and has left the layer as it was.
#pragma once

#include <optional>
#include <vector>

#include "compiler/vta/ir/layer.h"

namespace vtakit::placement {

// factor * value + offset
struct Affine {
  double factor = 1;
  double offset = 0;

  accel::Range operator()(const accel::Range& range) const;
  bool operator==(const Affine&) const = default;
};

bool is_unbounded(const accel::Range& range);

// Whether the layer's operation passes its one input on.
bool is_identity(const accel::Layer& layer);

// A depthwise 1x1 convolution that changes nothing.
accel::Conv identity_conv(int64_t channels);

void append_clamp(accel::Epilogue& epilogue, const accel::Range& range);
[[nodiscard]] bool append_negative_slope(accel::Epilogue& epilogue, double slope);
[[nodiscard]] bool append_residual(accel::Epilogue& epilogue, const accel::Operand& residual);
// With one map for each output channel. An identity becomes a depthwise convolution if it must.
[[nodiscard]] bool append_affine(accel::Layer& layer, const std::vector<Affine>& maps);

}  // namespace vtakit::placement
