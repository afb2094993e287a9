// Rescaling to at most 8 bits.
#pragma once

#include "compiler/vta/lower/rescale.h"

namespace vtakit::accel {

// Where the result has few levels, or the scales are powers of two, a value on the wrong side of a border
// costs much or happens often. There this spends more passes, to stay far closer than the tolerance.
std::optional<Rescale> plan_narrow_rescale(RescaleGoal goal, bool has_requantize);

}  // namespace vtakit::accel
