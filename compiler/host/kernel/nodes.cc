// Construction of nodes: types, bounds and folding.
#include "compiler/host/kernel/nodes.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "compiler/host/kernel/scalar.h"

namespace vtakit::kernel {
namespace {

Interval range_of(DType type) {
  if (type == DType::kBool) return {0, 1};
  if (is_float(type) || size_of(type) == 8) return {};
  const int64_t count = int64_t{1} << (8 * size_of(type));
  return is_signed(type) ? Interval{-count / 2, count / 2 - 1} : Interval{0, count - 1};
}

// For an operation whose extremes lie at the corners. `exact` returns whether it overflowed.
template <typename Exact>
Interval corner_bounds(Interval a, Interval b, Exact exact) {
  Interval result{INT64_MAX, INT64_MIN};
  for (const int64_t x : {a.min, a.max}) {
    for (const int64_t y : {b.min, b.max}) {
      int64_t corner = 0;
      if (exact(x, y, &corner)) return {};
      result = {std::min(result.min, corner), std::max(result.max, corner)};
    }
  }
  return result;
}

Interval index_bounds(Op op, const Exprs& operands) {
  if (op == Op::kCast) return operands[0]->bounds;
  if (op == Op::kLoad || operands.size() < 2) return {};
  const Interval a = operands[operands.size() - 2]->bounds;
  const Interval b = operands.back()->bounds;
  switch (op) {
    case Op::kAdd:
      return corner_bounds(a, b, [](auto x, auto y, auto* z) { return __builtin_add_overflow(x, y, z); });
    case Op::kSub:
      return corner_bounds(a, b, [](auto x, auto y, auto* z) { return __builtin_sub_overflow(x, y, z); });
    case Op::kMul:
      return corner_bounds(a, b, [](auto x, auto y, auto* z) { return __builtin_mul_overflow(x, y, z); });
    case Op::kDiv:
      if (b.min > 0) return {std::min(a.min / b.min, a.min / b.max), std::max(a.max / b.min, a.max / b.max)};
      return a.min >= 0 && b.min == 0 ? Interval{0, a.max} : Interval{};
    case Op::kRem:
      if (b.min < 0 || b.max == 0) return {};
      return {a.min >= 0 ? 0 : 1 - b.max, std::clamp<int64_t>(a.max, 0, b.max - 1)};
    case Op::kMin: return {std::min(a.min, b.min), std::min(a.max, b.max)};
    case Op::kMax: return {std::max(a.min, b.min), std::max(a.max, b.max)};
    case Op::kSelect: return {std::min(a.min, b.min), std::max(a.max, b.max)};
    default: return {};
  }
}

uint64_t mix(uint64_t hash, uint64_t value) { return std::rotl((hash ^ value) * 0x9e3779b97f4a7c15, 29); }

Expr seal(ExprNode node) {
  auto sealed = std::make_shared<ExprNode>(std::move(node));
  uint64_t hash = mix(static_cast<uint64_t>(sealed->op), static_cast<uint64_t>(sealed->dtype) << 8);
  hash = mix(mix(hash, sealed->integer), std::bit_cast<uint64_t>(sealed->real));
  hash = mix(hash, sealed->op == Op::kVariable ? reinterpret_cast<uintptr_t>(sealed.get())
                                               : reinterpret_cast<uintptr_t>(sealed->buffer.node()));
  sealed->reads_memory = sealed->op == Op::kLoad;
  for (const Expr& operand : sealed->operands) {
    hash = mix(hash, operand->hash);
    sealed->reads_memory |= operand->reads_memory;
  }
  sealed->hash = hash;
  return Expr(std::move(sealed));
}

Expr make(Op op, DType type, Exprs operands) {
  const Interval bounds = type == kIndex ? index_bounds(op, operands) : range_of(type);
  if (bounds.min == bounds.max) return Expr::integer(type, bounds.min);
  return seal({.op = op, .dtype = type, .operands = std::move(operands), .bounds = bounds});
}

Expr constant(DType type, Scalar value) {
  return is_real(type) ? Expr::real(type, value.real) : Expr::integer(type, value.integer);
}

Scalar value_of(const Expr& constant) { return {constant->integer, constant->real}; }

DType common_type(const Expr& a, const Expr& b) {
  const DType x = a.dtype();
  const DType y = b.dtype();
  if (is_real(x) != is_real(y)) return is_real(x) ? x : y;
  if (x == DType::kBool || y == DType::kBool) return x == DType::kBool ? y : x;
  if (a.is_constant() != b.is_constant()) return a.is_constant() ? y : x;
  if (a.is_constant()) {
    // Folding must not change a type, so a literal's own type yields here too.
    if (x == kIndex || x == DType::kFloat64) return y;
    if (y == kIndex || y == DType::kFloat64) return x;
  }
  return size_of(y) > size_of(x) ? y : x;
}

// What the bounds of two indices prove about their order.
std::optional<Expr> fold_by_bounds(Op op, const Expr& a, const Expr& b) {
  const Interval x = a->bounds;
  const Interval y = b->bounds;
  const bool apart = x.max < y.min || y.max < x.min;
  switch (op) {
    case Op::kEqual:
    case Op::kNotEqual:
      if (apart || same(a, b)) return apart == (op == Op::kNotEqual);
      break;
    case Op::kLess:
      if (x.max < y.min || x.min >= y.max) return x.max < y.min;
      break;
    case Op::kLessEqual:
      if (x.max <= y.min || x.min > y.max) return x.max <= y.min;
      break;
    case Op::kMin:
    case Op::kMax:
      if (x.max <= y.min || y.max <= x.min) return (x.max <= y.min) == (op == Op::kMin) ? a : b;
      if (same(a, b)) return a;
      break;
    case Op::kRem:
      if (x.min >= 0 && x.max < y.min) return a;
      break;
    default: break;
  }
  return {};
}

std::optional<Expr> fold_identities(Op op, const Expr& a, const Expr& b) {
  if (is_real(a.dtype())) {
    if (!b.is_constant()) return {};
    if (b->real == 1 && (op == Op::kMul || op == Op::kDiv || op == Op::kPow)) return a;
    if (b->real == 2 && op == Op::kPow) return a * a;
    return {};
  }
  const bool boolean = a.dtype() == DType::kBool;
  if (op == Op::kAdd || op == Op::kOr || op == Op::kXor) {
    if (a.is(0) || b.is(0)) return a.is(0) ? b : a;
    if (boolean && op == Op::kOr && (a.is(1) || b.is(1))) return true;
  }
  if (op == Op::kMul || (boolean && op == Op::kAnd)) {
    if (a.is(0) || b.is(1)) return a;
    if (b.is(0) || a.is(1)) return b;
  }
  if ((op == Op::kSub && b.is(0)) || (op == Op::kDiv && b.is(1))) return a;
  return a.dtype() == kIndex ? fold_by_bounds(op, a, b) : std::nullopt;
}

Expr unary(Op op, Expr a) {
  if (!is_real(a.dtype())) {
    if (op == Op::kFloor || op == Op::kCeil || op == Op::kRound) return a;
    if (op >= Op::kSqrt) a = convert(DType::kFloat64, a);
  }
  const DType type = a.dtype();
  if (a.is_constant()) return constant(type, evaluate(op, type, value_of(a), {}));
  return type == kIndex && op == Op::kNeg ? 0 - a : make(op, type, {a});
}

Expr binary(Op op, Expr a, Expr b) {
  DType type = common_type(a, b);
  if (op == Op::kPow && !is_real(type)) type = DType::kFloat64;
  const bool bitwise = op >= Op::kAnd && op <= Op::kShiftRight;
  require(!bitwise || !is_real(type), "'{}' is not defined on floats", name_of(op));
  if (type == DType::kBool && op >= Op::kAdd && op <= Op::kRem) type = kIndex;
  a = convert(type, a);
  b = convert(type, b);
  const DType result = is_comparison(op) ? DType::kBool : type;
  if (a.is_constant() && b.is_constant())
    return constant(result, evaluate(op, type, value_of(a), value_of(b)));
  if (auto folded = fold_identities(op, a, b)) return *folded;
  return make(op, result, {a, b});
}

Expr choose(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  const DType type = common_type(if_true, if_false);
  const Expr test = convert(DType::kBool, condition);
  const Expr a = convert(type, if_true);
  const Expr b = convert(type, if_false);
  if (test.is_constant()) return test.is(1) ? a : b;
  return same(a, b) ? a : make(Op::kSelect, type, {test, a, b});
}

}  // namespace

Expr Expr::integer(DType type, int64_t value) {
  if (is_real(type)) return real(type, static_cast<double>(value));
  value = wrap(type, value);
  const Interval bounds = type == DType::kUint64 ? Interval{} : Interval{value, value};
  return seal({.op = Op::kConstant, .dtype = type, .integer = value, .bounds = bounds});
}

Expr Expr::real(DType type, double value) {
  if (!is_real(type)) return cast(type, value);
  return seal({.op = Op::kConstant,
               .dtype = type,
               .real = type == DType::kFloat32 ? static_cast<float>(value) : value});
}

Expr variable(std::string name, Interval bounds) {
  return seal({.op = Op::kVariable, .dtype = kIndex, .name = std::move(name), .bounds = bounds});
}

Expr load(const Buffer& buffer, Exprs index) {
  require(std::ssize(index) == buffer.rank(), "buffer '{}' has {} axes, but is read with {} indices",
          buffer.name(), buffer.rank(), index.size());
  for (Expr& position : index) position = convert(kIndex, position);
  return seal({.op = Op::kLoad,
               .dtype = buffer.dtype(),
               .operands = std::move(index),
               .buffer = buffer,
               .bounds = range_of(buffer.dtype())});
}

Expr convert(DType type, const Expr& value) {
  const DType from = value.dtype();
  if (from == type) return value;
  // 16-bit floats convert to and from float32 alone.
  if ((is_half(from) || is_half(type)) && from != DType::kFloat32 && type != DType::kFloat32) {
    return convert(type, convert(DType::kFloat32, value));
  }
  if (value.is_constant()) return constant(type, convert(from, type, value_of(value)));
  if (is_half(type) && value->op == Op::kCast && value->operands[0].dtype() == type)
    return value->operands[0];
  return make(Op::kCast, type, {value});
}

Expr reinterpret(DType type, const Expr& value) {
  if (value.is_constant()) return constant(type, reinterpret(value.dtype(), type, value_of(value)));
  return make(Op::kReinterpret, type, {value});
}

Expr apply(Op op, Exprs operands) {
  const size_t arity = op == Op::kSelect ? 3 : op < Op::kNeg ? 2 : 1;
  require(op >= Op::kSelect && operands.size() == arity, "'{}' does not apply to {} operands", name_of(op),
          operands.size());
  if (op == Op::kSelect) return choose(operands[0], operands[1], operands[2]);
  return arity == 2 ? binary(op, operands[0], operands[1]) : unary(op, operands[0]);
}

Expr with_operands(const Expr& expr, Exprs operands) {
  if (std::ranges::equal(operands, expr->operands, {}, &Expr::node, &Expr::node)) return expr;
  if (expr->op == Op::kLoad) return load(expr->buffer, std::move(operands));
  if (expr->op == Op::kReinterpret) return reinterpret(expr.dtype(), operands[0]);
  return expr->op == Op::kCast ? convert(expr.dtype(), operands[0]) : apply(expr->op, std::move(operands));
}

bool same(const Expr& a, const Expr& b) {
  if (a.node() == b.node()) return true;
  return a->hash == b->hash && a->op == b->op && a->op != Op::kVariable && a->dtype == b->dtype &&
         a->integer == b->integer && std::bit_cast<uint64_t>(a->real) == std::bit_cast<uint64_t>(b->real) &&
         a->buffer == b->buffer && std::ranges::equal(a->operands, b->operands, same);
}

}  // namespace vtakit::kernel
