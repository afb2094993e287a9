// Roundings that have a slope or a residual. The sums go to a fine unit first, where the two slopes and the
// residual can be added up, and then to the output's.
#pragma once

#include "compiler/vta/lower/passes/pass_writer.h"

namespace vtakit::accel {

void round_in_two_steps(const Rounding& rounding, PassWriter& writer);

}  // namespace vtakit::accel
