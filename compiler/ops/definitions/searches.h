// Writes the statements that sort items, and that find those which pass a test.
#pragma once

#include <functional>

#include "compiler/ops/definition.h"

namespace vtakit::ops {

// Whether the item at one position comes before that at another.
using Order = std::function<Expr(const Expr&, const Expr&)>;
using Count = std::function<Expr(const Expr& position)>;
using Visitor = std::function<void(const Expr& position, const Expr& total_before)>;

// The positions of the first `wanted` of `count` items, in order; ties go to the lower position. `capacity`
// is a size that `wanted` cannot exceed.
Buffer first_in_order(KernelBuilder& b, const Expr& capacity, const Expr& wanted, const Expr& count,
                      const Order& precedes);

// Calls `found` with each position below `count` that passes `test`, and with how many did before it. Returns
// how many did in all.
Expr for_each_match(KernelBuilder& b, const Expr& count, const Count& test, const Visitor& found);

// for_each_match in two parts, neither of which is a sequence: `found` may be called in any order.
Expr count_matches(KernelBuilder& b, const Expr& length, const Count& test);
void place_matches(KernelBuilder& b, const Expr& length, const Count& test, const Visitor& found);

}  // namespace vtakit::ops
