#include "compiler/host/kernel/expr.h"

#include <limits>

#include "compiler/host/kernel/kernel.h"
#include "compiler/host/kernel/nodes.h"
#include "compiler/host/kernel/scalar.h"

namespace vtakit::kernel {
namespace {

Expr widened(const Expr& value) { return is_half(value.dtype()) ? convert(DType::kFloat32, value) : value; }

// Whether truncating division rounded up, for the `remainder` that it left.
Expr rounded_up(const Expr& remainder, const Expr& divisor) {
  return (remainder < 0 && divisor > 0) || (remainder > 0 && divisor < 0);
}

}  // namespace

Expr::Expr(float value) : Expr(real(DType::kFloat32, value)) {}
Expr::Expr(double value) : Expr(real(DType::kFloat64, value)) {}

DType Expr::dtype() const { return node_->dtype; }
bool Expr::is_constant() const { return node_->op == Op::kConstant; }
bool Expr::is(int64_t value) const { return is_constant() && !is_float(dtype()) && node_->integer == value; }

int64_t Expr::as_int() const {
  if (!is_constant() || is_float(dtype()))
    fail("{} is not an integer known at compile time", to_string(*this));
  return node_->integer;
}

Buffer::Buffer(std::string name, DType type, Exprs dims) {
  for (Expr& size : dims) size = convert(kIndex, size);
  node_ = std::make_shared<BufferNode>(BufferNode{std::move(name), type, std::move(dims)});
}

const std::string& Buffer::name() const { return node_->name; }
DType Buffer::dtype() const { return node_->dtype; }
const Exprs& Buffer::dims() const { return node_->dims; }

Expr Buffer::operator()(const Exprs& index) const { return widened(load(*this, index)); }

Expr Buffer::broadcast(const Exprs& index) const {
  require(std::ssize(index) >= rank(), "buffer '{}' has {} axes, too many to broadcast to {}", name(), rank(),
          index.size());
  Exprs own(index.end() - rank(), index.end());
  // A product, where a select would do, keeps the index linear.
  for (int64_t axis = 0; axis < rank(); ++axis) own[axis] = own[axis] * cast(kIndex, dim(axis) != 1);
  return (*this)(own);
}

Expr Buffer::flat(const Expr& position) const { return (*this)(unravel(position, dims())); }

Expr cast(DType type, const Expr& value) { return widened(convert(type, value)); }

Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return apply(Op::kSelect, {condition, if_true, if_false});
}

Expr lowest(DType type) {
  if (is_float(type)) return -highest(type);
  return is_signed(type) ? ~highest(type) : Expr::integer(type, 0);
}

Expr highest(DType type) {
  if (is_float(type)) return cast(type, std::numeric_limits<double>::infinity());
  return Expr::integer(type, is_signed(type) ? INT64_MAX >> (64 - 8 * size_of(type)) : -1);
}

Expr operator+(const Expr& a, const Expr& b) { return apply(Op::kAdd, {a, b}); }
Expr operator-(const Expr& a, const Expr& b) { return apply(Op::kSub, {a, b}); }
Expr operator*(const Expr& a, const Expr& b) { return apply(Op::kMul, {a, b}); }
Expr operator/(const Expr& a, const Expr& b) { return apply(Op::kDiv, {a, b}); }
Expr operator%(const Expr& a, const Expr& b) { return apply(Op::kRem, {a, b}); }
Expr operator&(const Expr& a, const Expr& b) { return apply(Op::kAnd, {a, b}); }
Expr operator|(const Expr& a, const Expr& b) { return apply(Op::kOr, {a, b}); }
Expr operator^(const Expr& a, const Expr& b) { return apply(Op::kXor, {a, b}); }
Expr operator<<(const Expr& a, const Expr& b) { return apply(Op::kShiftLeft, {a, b}); }
Expr operator>>(const Expr& a, const Expr& b) { return apply(Op::kShiftRight, {a, b}); }
Expr operator==(const Expr& a, const Expr& b) { return apply(Op::kEqual, {a, b}); }
Expr operator!=(const Expr& a, const Expr& b) { return apply(Op::kNotEqual, {a, b}); }
Expr operator<(const Expr& a, const Expr& b) { return apply(Op::kLess, {a, b}); }
Expr operator<=(const Expr& a, const Expr& b) { return apply(Op::kLessEqual, {a, b}); }
Expr min(const Expr& a, const Expr& b) { return apply(Op::kMin, {a, b}); }
Expr max(const Expr& a, const Expr& b) { return apply(Op::kMax, {a, b}); }
Expr pow(const Expr& a, const Expr& b) { return apply(Op::kPow, {a, b}); }

Expr operator-(const Expr& a) { return apply(Op::kNeg, {a}); }
Expr abs(const Expr& a) { return apply(Op::kAbs, {a}); }
Expr floor(const Expr& a) { return apply(Op::kFloor, {a}); }
Expr ceil(const Expr& a) { return apply(Op::kCeil, {a}); }
Expr round(const Expr& a) { return apply(Op::kRound, {a}); }
Expr sqrt(const Expr& a) { return apply(Op::kSqrt, {a}); }
Expr exp(const Expr& a) { return apply(Op::kExp, {a}); }
Expr log(const Expr& a) { return apply(Op::kLog, {a}); }
Expr tanh(const Expr& a) { return apply(Op::kTanh, {a}); }
Expr erf(const Expr& a) { return apply(Op::kErf, {a}); }

Expr operator>(const Expr& a, const Expr& b) { return b < a; }
Expr operator>=(const Expr& a, const Expr& b) { return b <= a; }
Expr operator~(const Expr& a) { return a ^ Expr::integer(a.dtype(), -1); }
Expr operator!(const Expr& a) { return ~cast(DType::kBool, a); }

Expr operator&&(const Expr& a, const Expr& b) {
  const Expr second = cast(DType::kBool, b);
  return b->reads_memory ? select(a, second, false) : cast(DType::kBool, a) & second;
}

Expr operator||(const Expr& a, const Expr& b) {
  const Expr second = cast(DType::kBool, b);
  return b->reads_memory ? select(a, true, second) : cast(DType::kBool, a) | second;
}

Expr clamp(const Expr& value, const Expr& low, const Expr& high) { return min(max(value, low), high); }

Expr floor_div(const Expr& a, const Expr& b) {
  const Expr quotient = a / b;
  if (is_real(quotient.dtype())) return floor(quotient);
  return quotient - cast(quotient.dtype(), rounded_up(a % b, b));
}

Expr floor_mod(const Expr& a, const Expr& b) {
  const Expr remainder = a % b;
  return select(rounded_up(remainder, b), remainder + b, remainder);
}

Expr ceil_div(const Expr& a, const Expr& b) { return (a + (b - 1)) / b; }
Expr is_nan(const Expr& a) { return a != a; }  // NOLINT(misc-redundant-expression)
Expr sigmoid(const Expr& a) { return 1 / (1 + exp(-a)); }

Exprs to_exprs(std::span<const int64_t> values) { return {values.begin(), values.end()}; }

Expr product(const Exprs& factors) {
  Expr result = 1;
  for (const Expr& factor : factors) result = result * factor;
  return result;
}

Expr ravel(const Exprs& index, const Exprs& dims) {
  Expr position = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) position = position * dims[axis] + index.at(axis);
  return position;
}

Exprs unravel(const Expr& position, const Exprs& dims) {
  Exprs index(dims.size());
  Expr rest = convert(kIndex, position);
  for (int64_t axis = std::ssize(dims) - 1; axis >= 0; --axis) {
    index[axis] = axis == 0 ? rest : rest % dims[axis];
    rest = rest / dims[axis];
  }
  return index;
}

}  // namespace vtakit::kernel
