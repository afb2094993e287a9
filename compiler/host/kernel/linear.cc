#include "compiler/host/kernel/linear.h"

#include <algorithm>
#include <numeric>

#include "compiler/host/kernel/traverse.h"

namespace vtakit::kernel {
namespace {

// Indices wrap, so the arithmetic on their factors does too.
int64_t multiply_add(int64_t a, int64_t b, int64_t sum = 0) { return static_cast<uint64_t>(a) * b + sum; }

void add(LinearForm& form, const Expr& index, int64_t factor) {
  const Exprs& operands = index->operands;
  if (index.is_constant()) {
    form.constant = multiply_add(index->integer, factor, form.constant);
  } else if (index->op == Op::kAdd || index->op == Op::kSub) {
    add(form, operands[0], factor);
    add(form, operands[1], multiply_add(factor, index->op == Op::kAdd ? 1 : -1));
  } else if (index->op == Op::kMul && (operands[0].is_constant() || operands[1].is_constant())) {
    const int scale = operands[0].is_constant() ? 0 : 1;
    add(form, operands[1 - scale], multiply_add(operands[scale]->integer, factor));
  } else if (index->bounds.min == index->bounds.max) {
    add(form, index->bounds.min, factor);
  } else {
    const auto like =
        std::ranges::find_if(form.terms, [&](const Term& term) { return same(term.atom, index); });
    if (like == form.terms.end()) {
      form.terms.push_back({index, factor});
    } else {
      like->factor = multiply_add(factor, 1, like->factor);
      if (like->factor == 0) form.terms.erase(like);
    }
  }
}

bool is_natural_division(const Expr& expr, Op op) {
  return expr->op == op && expr->operands[0]->bounds.min >= 0 && expr->operands[0]->bounds.max < INT64_MAX &&
         expr->operands[1].is_constant() && expr->operands[1]->integer > 0 &&
         expr->operands[1]->integer <= INT32_MAX;
}

// The quotient and remainder of an index that is not negative.
std::pair<Expr, Expr> divide(const Expr& index, int64_t divisor) {
  if (is_natural_division(index, Op::kDiv)) {
    return {index->operands[0] / (index->operands[1] * divisor), index % divisor};
  }
  const auto [whole, rest] = separate(linear_form(index), divisor);
  if (rest->bounds.min < 0) return {index / divisor, index % divisor};
  // Terms too small to reach a factor of the divisor pass straight into the remainder.
  const LinearForm rest_form = linear_form(rest);
  for (const Term& term : rest_form.terms) {
    const int64_t unit = std::gcd(term.factor % divisor, divisor);
    if (unit == 1) continue;
    const auto [high, low] = separate(rest_form, unit);
    if (high->bounds.min < 0 || low->bounds.min < 0 || low->bounds.max >= unit) continue;
    const auto [quotient, remainder] = divide(high, divisor / unit);
    return {whole + quotient, remainder * unit + low};
  }
  return {whole + rest / divisor, rest % divisor};
}

// Finds one (x / c) * c + x % c, and puts x in its place.
bool rejoin(LinearForm& form) {
  for (const Term& term : form.terms) {
    if (term.atom->op != Op::kRem) continue;
    const auto [remainder, factor] = term;
    const Expr& whole = remainder->operands[0];
    const Expr& divisor = remainder->operands[1];
    if (!divisor.is_constant() || divisor.is(0)) continue;
    const Expr quotient =
        is_natural_division(remainder, Op::kRem) ? divide(whole, divisor->integer).first : whole / divisor;
    const int64_t high_factor = multiply_add(factor, divisor->integer);
    const auto matches = [&](const Term& other) {
      return other.factor == high_factor && same(other.atom, quotient);
    };
    if (std::ranges::none_of(form.terms, matches)) continue;
    add(form, remainder, multiply_add(factor, -1));
    add(form, quotient, multiply_add(high_factor, -1));
    add(form, whole, factor);
    return true;
  }
  return false;
}

Expr simplify_node(const Expr& node) {
  if (node.dtype() != kIndex) return node;
  if (is_natural_division(node, Op::kDiv) || is_natural_division(node, Op::kRem)) {
    const auto [quotient, remainder] = divide(node->operands[0], node->operands[1]->integer);
    return node->op == Op::kDiv ? quotient : remainder;
  }
  if (node->op != Op::kAdd && node->op != Op::kSub && node->op != Op::kMul && node->op != Op::kVariable)
    return node;
  LinearForm form = linear_form(node);
  while (rejoin(form)) {
  }
  return to_expr(form);
}

}  // namespace

LinearForm linear_form(const Expr& index) {
  LinearForm form;
  add(form, index, 1);
  return form;
}

Expr to_expr(const LinearForm& form) {
  // The largest steps first and the constant last: neighbouring elements then share the start of the sum.
  std::vector<Term> terms = form.terms;
  std::ranges::stable_sort(terms, std::greater(), &Term::factor);
  Expr sum = 0;
  for (const auto& [atom, factor] : terms) sum = factor == -1 ? sum - atom : sum + atom * factor;
  return form.constant < 0 && form.constant != INT64_MIN ? sum - -form.constant : sum + form.constant;
}

std::pair<Expr, Expr> separate(const LinearForm& form, int64_t unit) {
  LinearForm high{.constant = form.constant / unit};
  LinearForm low{.constant = form.constant % unit};
  for (const auto& [atom, factor] : form.terms) {
    if (factor % unit == 0) {
      high.terms.push_back({atom, factor / unit});
    } else {
      low.terms.push_back({atom, factor});
    }
  }
  return {to_expr(high), to_expr(low)};
}

Expr simplify(const Expr& expr) { return rewrite(expr, simplify_node); }

void simplify(Body& body) {
  replace_exprs(body, [](const Expr& expr) { return simplify(expr); });
}

Expr offset_of(const Buffer& buffer, const Exprs& index) { return simplify(ravel(index, buffer.dims())); }

std::optional<int64_t> stride_of(const Expr& index, const Expr& variable) {
  int64_t stride = 0;
  for (const auto& [atom, factor] : linear_form(index).terms) {
    if (atom.node() == variable.node()) {
      stride = factor;
    } else if (uses(atom, variable)) {
      return {};
    }
  }
  return stride;
}

}  // namespace vtakit::kernel
