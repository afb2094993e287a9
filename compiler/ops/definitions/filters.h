// The kernels that interpolation weighs neighbours by, as functions of the distance to them.
#pragma once

#include "compiler/host/kernel/expr.h"

namespace vtakit::ops {

inline kernel::Expr linear_filter(const kernel::Expr& offset) { return max(1 - abs(offset), 0); }

// Keys' cubic convolution, with its parameter `a`.
inline kernel::Expr cubic_filter(const kernel::Expr& offset, double a) {
  const kernel::Expr d = abs(offset);
  return select(d <= 1, (d * (a + 2) - (a + 3)) * d * d + 1,
                select(d < 2, (((d - 5) * d + 8) * d - 4) * a, 0));
}

}  // namespace vtakit::ops
