// Spells float32's elementary functions and 16-bit float conversions as plain arithmetic, which vectorises.
#pragma once

#include "compiler/host/kernel/kernel.h"
#include "compiler/host/llvm/target.h"

namespace vtakit::codegen {

// In the type of `x`. The constant term comes first.
kernel::Expr polynomial(const kernel::Expr& x, const std::vector<double>& coefficients);

// exp, log, tanh and erf come out within 4e-7 of the true value, relatively. Conversions and roundings are
// exact.
void expand_elementary_functions(kernel::Body& body, const Target& target);

}  // namespace vtakit::codegen
