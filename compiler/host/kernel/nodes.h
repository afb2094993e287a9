// Makes expression nodes exactly as asked, for passes. Operators' authors use expr.h.
#pragma once

#include "compiler/host/kernel/expr.h"

namespace vtakit::kernel {

// An element, and a conversion, with the very type named: 16-bit floats are not widened.
Expr load(const Buffer& buffer, Exprs index);
Expr convert(DType type, const Expr& value);

// The same bits as another type of that size.
Expr reinterpret(DType type, const Expr& value);

// `expr`'s operation on other operands, folded where it can be.
Expr with_operands(const Expr& expr, Exprs operands);

}  // namespace vtakit::kernel
