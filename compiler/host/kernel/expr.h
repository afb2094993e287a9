// The kernel IR's expressions, and the buffers that they read.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "support/tensor.h"

namespace vtakit::kernel {

// clang-format off
enum class Op : uint8_t {
  kConstant, kVariable, kLoad, kCast, kReinterpret, kSelect,
  kAdd, kSub, kMul, kDiv, kRem, kMin, kMax, kPow,
  kAnd, kOr, kXor, kShiftLeft, kShiftRight,
  kEqual, kNotEqual, kLess, kLessEqual,
  kNeg, kAbs, kFloor, kCeil, kRound, kSqrt,
  kExp, kLog, kTanh, kErf, kSin, kCos, kTan, kAsin, kAcos, kAtan, kSinh, kCosh, kAsinh, kAcosh, kAtanh,
};
// clang-format on

inline constexpr DType kIndex = DType::kInt64;

struct ExprNode;
struct BufferNode;

// An immutable scalar value. Copies share their node.
//
// Where operands differ in type, a constant takes the other's type (unless that would make a float an
// integer); otherwise floats beat integers, and wider beats narrower. Integers wrap.
class Expr {
 public:
  Expr() = default;
  template <std::integral T>
  Expr(T value) : Expr(integer(std::same_as<T, bool> ? DType::kBool : kIndex, static_cast<int64_t>(value))) {}
  Expr(float value);
  Expr(double value);
  explicit Expr(std::shared_ptr<const ExprNode> node) : node_(std::move(node)) {}

  static Expr integer(DType type, int64_t value);
  static Expr real(DType type, double value);

  bool defined() const { return node_ != nullptr; }
  const ExprNode* operator->() const { return node_.get(); }
  const ExprNode* node() const { return node_.get(); }
  DType dtype() const;
  bool is_constant() const;
  // Whether this is the integer constant `value`.
  bool is(int64_t value) const;
  // Fails unless this is an integer constant.
  int64_t as_int() const;

 private:
  std::shared_ptr<const ExprNode> node_;
};

using Exprs = std::vector<Expr>;

// A dense row-major array. Copies name the same array.
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::string name, DType type, Exprs dims);

  bool defined() const { return node_ != nullptr; }
  const BufferNode* node() const { return node_.get(); }
  const std::string& name() const;
  DType dtype() const;
  const Exprs& dims() const;
  const Expr& dim(int64_t axis) const { return dims().at(axis); }
  int64_t rank() const { return std::ssize(dims()); }
  bool operator==(const Buffer&) const = default;

  // Reads one element, at the time of the statement that uses it. 16-bit floats arrive as float32.
  Expr operator()(const Exprs& index) const;
  template <std::convertible_to<Expr>... Ts>
  Expr operator()(const Ts&... index) const {
    return (*this)(Exprs{Expr(index)...});
  }
  // Reads the element that NumPy's broadcasting pairs with `index`, which may have more axes. A size that is
  // known only at run time may turn out to be 1.
  Expr broadcast(const Exprs& index) const;
  // Reads by row-major position.
  Expr flat(const Expr& position) const;

 private:
  std::shared_ptr<const BufferNode> node_;
};

struct BufferNode {
  std::string name;
  DType dtype;
  Exprs dims;
};

// Inclusive bounds.
struct Interval {
  int64_t min = INT64_MIN;
  int64_t max = INT64_MAX;
};

struct ExprNode {
  Op op;
  DType dtype;
  Exprs operands;       // Of a load: its index.
  int64_t integer = 0;  // Of an integer constant.
  double real = 0;      // Of a float constant.
  std::string name;     // Of a variable, which is equal to itself alone.
  Buffer buffer;        // Of a load.
  Interval bounds;      // Of an index.
  bool reads_memory = false;
  uint64_t hash = 0;
};

Expr variable(std::string name, Interval bounds);
// The node that `op` makes of `operands`, folded where it can be. Not for constants, variables, loads or
// casts.
Expr apply(Op op, Exprs operands);
// Whether both compute the same thing in the same way.
bool same(const Expr& a, const Expr& b);

// Floats truncate and saturate to 32 or 64 bits (NaN gives 0), then wrap to narrower integers. Anything but
// zero is true. Casting to a 16-bit float gives the float32 of the rounded value.
Expr cast(DType type, const Expr& value);
// Evaluates only the side that is chosen, so it can guard a load.
Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false);
// The least and greatest values of a type: infinities, for floats.
Expr lowest(DType type);
Expr highest(DType type);

Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
// As in C, with fmod for floats. An integer divided by zero gives 0, and leaves 0.
Expr operator/(const Expr& a, const Expr& b);
Expr operator%(const Expr& a, const Expr& b);
Expr operator-(const Expr& a);
Expr operator&(const Expr& a, const Expr& b);
Expr operator|(const Expr& a, const Expr& b);
Expr operator^(const Expr& a, const Expr& b);
Expr operator~(const Expr& a);
// Shifting by the type's width or more shifts every bit out.
Expr operator<<(const Expr& a, const Expr& b);
Expr operator>>(const Expr& a, const Expr& b);
Expr operator==(const Expr& a, const Expr& b);
Expr operator!=(const Expr& a, const Expr& b);
Expr operator<(const Expr& a, const Expr& b);
Expr operator<=(const Expr& a, const Expr& b);
Expr operator>(const Expr& a, const Expr& b);
Expr operator>=(const Expr& a, const Expr& b);
// These two short-circuit.
Expr operator&&(const Expr& a, const Expr& b);
Expr operator||(const Expr& a, const Expr& b);
Expr operator!(const Expr& a);

// A NaN on either side gives NaN.
Expr min(const Expr& a, const Expr& b);
Expr max(const Expr& a, const Expr& b);
Expr clamp(const Expr& value, const Expr& low, const Expr& high);
// As in Python.
Expr floor_div(const Expr& a, const Expr& b);
Expr floor_mod(const Expr& a, const Expr& b);
// For a non-negative `a` and a positive `b`.
Expr ceil_div(const Expr& a, const Expr& b);
Expr abs(const Expr& a);
Expr floor(const Expr& a);
Expr ceil(const Expr& a);
// Ties go to the even neighbour.
Expr round(const Expr& a);
Expr is_nan(const Expr& a);

// These compute integers as float64. The rarer functions are spelt `apply(Op::kAsinh, {x})`.
Expr pow(const Expr& a, const Expr& b);
Expr sqrt(const Expr& a);
Expr exp(const Expr& a);
Expr log(const Expr& a);
Expr tanh(const Expr& a);
Expr erf(const Expr& a);
Expr sigmoid(const Expr& a);

Exprs to_exprs(std::span<const int64_t> values);
Expr product(const Exprs& factors);
// Between an index and its row-major position.
Expr ravel(const Exprs& index, const Exprs& dims);
Exprs unravel(const Expr& position, const Exprs& dims);

}  // namespace vtakit::kernel
