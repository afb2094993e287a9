// Lists of sizes or indices, edited.
#pragma once

#include "compiler/graph/attributes.h"
#include "compiler/host/kernel/expr.h"

namespace vtakit::ops {

using kernel::Expr;
using kernel::Exprs;

Exprs head(const Exprs& all, int64_t count);
Exprs tail(const Exprs& all, int64_t first);
Exprs joined(Exprs a, const Exprs& b, const Exprs& c = {});
Exprs with(Exprs all, int64_t axis, Expr value);
Exprs without(Exprs all, int64_t axis);
Exprs inserted(Exprs all, int64_t axis, Expr value);
Exprs picked(const Exprs& all, const Ints& axes);
// Whether `index` lies within `dims`.
Expr inside(const Exprs& index, const Exprs& dims);

}  // namespace vtakit::ops
