// Each core of layer.h as a Stencil.
#pragma once

#include "compiler/vta/lower/stencil.h"

namespace vtakit::accel {

// Refuses if the sums could overflow. The stencil may refer to the layer's weights.
Stencil to_stencil(const std::vector<Activation>& activations, const Layer& layer);

}  // namespace vtakit::accel
