// Channels that are picked in any order, as a convolution with weights of zero and one.
#pragma once

#include "compiler/vta/partition/plan.h"

namespace vtakit::placement {

// Output channel c is input channel picks[c].
accel::Conv picking_conv(const Ints& picks, int64_t input_channels);

}  // namespace vtakit::placement
