// The functions of one element, for operators that take an activation by name.
#pragma once

#include "compiler/ops/definition.h"

namespace vtakit::ops {

struct Unary {
  std::string_view name;
  Types accepts;
  // Separated by spaces.
  std::string_view attributes;
  Expr (*formula)(const Expr& x, const Attributes& attributes);
};

// Null if there is none.
const Unary* find_unary(std::string_view name);

}  // namespace vtakit::ops
