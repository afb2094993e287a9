// Corrects the biases for what rounding does to the activations.
//
// That is not only noise. All the pixels of a flat background round the same way, and later layers may
// magnify such an offset far more than noise. So the float and the quantised model run side by side, and each
// product gets the offset that best brings its channels back, given the offsets before it.
#pragma once

#include "compiler/quantize/rewrite.h"

namespace vtakit::quantize {

// Leaves the biases as they are unless the offsets bring the outputs closer.
void correct_drift(const Calibrated& model, Bench& bench, Rewritten& rewritten);

}  // namespace vtakit::quantize
