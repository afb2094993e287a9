// Multiplies the sums by another tensor, which the array brings into a scratch tile.
#pragma once

#include "compiler/vta/lower/passes/pass_writer.h"

namespace vtakit::accel {

void multiply_by_gate(const Gating& gating, PassWriter& writer);

}  // namespace vtakit::accel
