// Counts the products that a layer asks of the array.
#pragma once

#include "compiler/vta/ir/layer.h"

namespace vtakit::accel {

// For one sample: the products of a weight with an element of the input that add to an element of the output.
// That leaves out taps on padding, and those of a transposed convolution whose results are cropped. Every
// schedule runs each of them. A layer without weights has none.
int64_t count_products(const std::vector<Activation>& activations, const Layer& layer);

}  // namespace vtakit::accel
