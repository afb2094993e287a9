// Reads a Resize as positions in its input.
#pragma once

#include "compiler/vta/capabilities/constants.h"

namespace vtakit::placement {

// Where each output along an axis lies. Refuses a Resize whose outputs mix more than two neighbours.
accel::Resample::Line resized_line(const Constants& constants, const Node& node, int64_t axis);

}  // namespace vtakit::placement
