// Element-wise functions as passes. The passes take their input from the sums, and leave their result there.
#pragma once

#include "compiler/vta/lower/pass.h"
#include "compiler/vta/lower/passes/curve.h"

namespace vtakit::accel {

// A table with an 8-bit index, exactly. It refuses if the config has no tables.
Passes look_up(const Extensions& extensions, const Lookup& lookup, size_t lanes);

// A function of a 16-bit integer, rounded to a result of `type`. It runs the passes on every input, and
// refuses unless each result keeps that type's bound.
Passes approximate(const Extensions& extensions, const Curve& curve, IntType type, size_t lanes);

}  // namespace vtakit::accel
