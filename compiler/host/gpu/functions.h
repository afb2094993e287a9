// A GPU has no C library, so its elementary functions are spelt as plain arithmetic.
#pragma once

#include <string>

#include "compiler/host/kernel/kernel.h"

namespace vtakit::codegen::gpu {

// One that `body` calls and that has no such form, as in "float64 pow". Empty if there is none.
std::string missing_function(const kernel::Body& body);

// Fails if a function is missing. Those that the CPU has inline are the same here. The others are computed in
// float64, to within 1e-14 of the true value, relatively.
void expand_functions(kernel::Body& body);

}  // namespace vtakit::codegen::gpu
