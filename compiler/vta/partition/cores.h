// The cores that only pass their input on, and factors that join a core.
#pragma once

#include <vector>

#include "compiler/vta/ir/layer.h"

namespace vtakit::placement {

// Whether the layer's core passes its one input on.
bool is_identity(const accel::Layer& layer);

// A depthwise 1x1 convolution that changes nothing.
accel::Conv identity_conv(int64_t channels);

// Continues the layer with a factor and an offset for each channel. Ahead of any stage they join the core's
// own scales and bias, for which an identity becomes a depthwise convolution if it must.
void append_scale(accel::Layer& layer, std::vector<accel::Affine> maps);

}  // namespace vtakit::placement
