// Index expressions as sums, which is how strides, regions and cancellations are found.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "compiler/host/kernel/kernel.h"

namespace vtakit::kernel {

// An atom is a variable, or whatever else is no sum and no multiple.
struct Term {
  Expr atom;
  int64_t factor;
};

struct LinearForm {
  std::vector<Term> terms;
  int64_t constant = 0;
};

LinearForm linear_form(const Expr& index);
Expr to_expr(const LinearForm& form);
// Writes `form` as high * unit + low, with whole terms on either side.
std::pair<Expr, Expr> separate(const LinearForm& form, int64_t unit);

// Collects like terms in every index, and resolves what divisions and remainders it can.
Expr simplify(const Expr& expr);
void simplify(Body& body);

// The row-major position of an element, simplified.
Expr offset_of(const Buffer& buffer, const Exprs& index);

// How much `index` grows when `variable` does by one, if that is a constant.
std::optional<int64_t> stride_of(const Expr& index, const Expr& variable);

}  // namespace vtakit::kernel
