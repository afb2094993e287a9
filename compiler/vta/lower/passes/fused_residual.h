// A residual Add with fused_residual. Each plane of the residual passes through the array once, and as a row
// leaves, the plane and what the row held are scaled separately, added and rounded.
#pragma once

#include "compiler/vta/lower/pass.h"
#include "compiler/vta/lower/passes/roundings.h"

namespace vtakit::accel {

struct FusedResidual {
  Passes passes;
  int weight = 1;    // that the array multiplies the residual by
  double error = 0;  // in the rounding's steps
};

// Ends the rounding, from a tile that holds `sums`, whose real values are `to_real` of them. It gives the
// closest passes that it finds, if the sums fit the hardware's operand.
std::optional<FusedResidual> plan_fused_residual(const Rounding& rounding, Span sums, const Affine& to_real,
                                                 size_t lanes);

// The finest power of two in whose multiples that operand holds all of `range`.
double finest_kept_unit(Range range);

}  // namespace vtakit::accel
