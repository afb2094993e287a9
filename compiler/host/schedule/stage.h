// Recognises the loop nests that the builder makes of formulas.
#pragma once

#include <optional>
#include <vector>

#include "compiler/host/kernel/kernel.h"

namespace vtakit::kernel {

// One store that sets every element of its buffer once, or accumulates into each.
struct Definition {
  std::vector<Loop> axes;  // One for each axis of the buffer, in the buffer's order. Without bodies.
  std::vector<Loop> reductions;
  Store store;
};

std::optional<Definition> definition_in(const Stmt& stmt);

// What a reduction `x = op(x, term)` accumulates, if it has that form.
std::optional<Expr> term_of(const Store& store);

// Whether `load` reads the element that `definition` writes, of a buffer of the same shape.
bool reads_in_place(const Definition& definition, const Expr& load);

bool same_dims(const Exprs& a, const Exprs& b);

// The number of elements, unless that is known only at run time.
std::optional<int64_t> static_count(const Buffer& buffer);

}  // namespace vtakit::kernel
