// The instructions for each of the kernel IR's operations. They match compiler/host/kernel/scalar.h.
#pragma once

#include "compiler/host/kernel/expr.h"
#include "compiler/host/llvm/ir.h"

namespace vtakit::codegen {

// `operands` are the values of `expr`'s operands: scalars, vectors or a mixture. Not for loads or selects.
IrValue emit_operation(const Ir& ir, const kernel::Expr& expr, const std::vector<IrValue>& operands);

}  // namespace vtakit::codegen
