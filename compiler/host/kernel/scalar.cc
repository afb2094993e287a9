#include "compiler/host/kernel/scalar.h"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace vtakit::kernel {
namespace {

double evaluate_real(Op op, double a, double b) {
  switch (op) {
    case Op::kAdd: return a + b;
    case Op::kSub: return a - b;
    case Op::kMul: return a * b;
    case Op::kDiv: return a / b;
    case Op::kRem: return std::fmod(a, b);
    case Op::kMin: return std::isnan(b) || b < a ? b : a;
    case Op::kMax: return std::isnan(b) || b > a ? b : a;
    case Op::kPow: return std::pow(a, b);
    case Op::kNeg: return -a;
    case Op::kAbs: return std::abs(a);
    case Op::kFloor: return std::floor(a);
    case Op::kCeil: return std::ceil(a);
    case Op::kRound: return std::rint(a);
    case Op::kSqrt: return std::sqrt(a);
    case Op::kExp: return std::exp(a);
    case Op::kLog: return std::log(a);
    case Op::kTanh: return std::tanh(a);
    case Op::kErf: return std::erf(a);
    case Op::kSin: return std::sin(a);
    case Op::kCos: return std::cos(a);
    case Op::kTan: return std::tan(a);
    case Op::kAsin: return std::asin(a);
    case Op::kAcos: return std::acos(a);
    case Op::kAtan: return std::atan(a);
    case Op::kSinh: return std::sinh(a);
    case Op::kCosh: return std::cosh(a);
    case Op::kAsinh: return std::asinh(a);
    case Op::kAcosh: return std::acosh(a);
    case Op::kAtanh: return std::atanh(a);
    default: fail("'{}' is not defined on floats", name_of(op));
  }
}

// T is uint64_t for that type, and int64_t for all that fit in it. The caller wraps the result.
template <typename T>
uint64_t evaluate_integer(Op op, T a, T b) {
  const uint64_t x = a;
  const uint64_t y = b;
  const bool by_minus_one = std::is_signed_v<T> && y == UINT64_MAX;
  switch (op) {
    case Op::kAdd: return x + y;
    case Op::kSub: return x - y;
    case Op::kMul: return x * y;
    case Op::kDiv: return b == 0 ? 0 : by_minus_one ? -x : a / b;
    case Op::kRem: return b == 0 || by_minus_one ? 0 : a % b;
    case Op::kMin: return std::min(a, b);
    case Op::kMax: return std::max(a, b);
    case Op::kAnd: return x & y;
    case Op::kOr: return x | y;
    case Op::kXor: return x ^ y;
    case Op::kShiftLeft: return y < 64 ? x << y : 0;
    case Op::kShiftRight: return y < 64 ? a >> y : a >> 63 >> 1;
    case Op::kNeg: return -x;
    case Op::kAbs: return a > 0 || std::is_unsigned_v<T> ? x : -x;
    default: fail("'{}' is not defined on integers", name_of(op));
  }
}

template <typename T>
bool compare(Op op, T a, T b) {
  switch (op) {
    case Op::kEqual: return a == b;
    case Op::kNotEqual: return a != b;
    case Op::kLess: return a < b;
    default: return a <= b;
  }
}

template <typename T>
int64_t saturate(double value) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(Limits::min())) return Limits::min();
  return value >= static_cast<double>(Limits::max()) ? Limits::max() : static_cast<T>(value);
}

int64_t real_to_integer(DType to, double value) {
  switch (to) {
    case DType::kBool: return static_cast<int64_t>(value != 0);
    case DType::kInt64: return saturate<int64_t>(value);
    case DType::kUint64: return saturate<uint64_t>(value);
    case DType::kUint32: return saturate<uint32_t>(value);
    default: return wrap(to, saturate<int32_t>(value));
  }
}

template <typename T>
double to_real(DType to, T value) {
  return to == DType::kFloat32 ? static_cast<float>(value) : static_cast<double>(value);
}

int64_t to_float16(float value) {
  const int64_t sign = std::signbit(value) ? 0x8000 : 0;
  const float magnitude = std::abs(value);
  if (std::isnan(value)) return sign | 0x7e00;
  if (magnitude >= 65520.0F) return sign | 0x7c00;
  // Counted in units of the last place, a significand that rounds up carries into the exponent.
  const int exponent = std::max(std::ilogb(magnitude), -14);
  return sign | (((exponent + 14) << 10) + std::lrint(std::ldexp(magnitude, 10 - exponent)));
}

int64_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <typename T>
T read(const std::byte* array, int64_t position) {
  T value;
  std::memcpy(&value, array + position * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void write(std::byte* array, int64_t position, T value) {
  std::memcpy(array + position * sizeof(T), &value, sizeof(T));
}

}  // namespace

std::string_view name_of(Op op) {
  // clang-format off
  static constexpr std::array kNames = {
      "constant", "variable", "load", "cast", "reinterpret", "select",
      "+", "-", "*", "/", "%", "min", "max", "pow",
      "&", "|", "^", "<<", ">>",
      "==", "!=", "<", "<=",
      "neg", "abs", "floor", "ceil", "rint", "sqrt",
      "exp", "log", "tanh", "erf", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"};
  // clang-format on
  static_assert(kNames.size() == static_cast<size_t>(Op::kAtanh) + 1);
  return kNames[static_cast<size_t>(op)];
}

int64_t wrap(DType type, int64_t value) {
  switch (type) {
    case DType::kBool: return static_cast<int64_t>(value != 0);
    case DType::kInt8: return static_cast<int8_t>(value);
    case DType::kUint8: return static_cast<uint8_t>(value);
    case DType::kInt16: return static_cast<int16_t>(value);
    case DType::kUint16: return static_cast<uint16_t>(value);
    case DType::kInt32: return static_cast<int32_t>(value);
    case DType::kUint32: return static_cast<uint32_t>(value);
    default: return value;
  }
}

Scalar evaluate(Op op, DType type, Scalar a, Scalar b) {
  if (is_real(type)) {
    if (is_comparison(op)) return {.integer = static_cast<int64_t>(compare(op, a.real, b.real))};
    // Float64 is wide enough that rounding twice gives float32's own result.
    return {.real = to_real(type, evaluate_real(op, a.real, b.real))};
  }
  const auto in = [&]<typename T>(T x, T y) -> Scalar {
    return {.integer = is_comparison(op) ? compare(op, x, y) : wrap(type, evaluate_integer(op, x, y))};
  };
  return type == DType::kUint64 ? in(static_cast<uint64_t>(a.integer), static_cast<uint64_t>(b.integer))
                                : in(a.integer, b.integer);
}

Scalar convert(DType from, DType to, Scalar value) {
  if (from == DType::kFloat16) return {.real = float16_to_float(value.integer)};
  if (from == DType::kBfloat16)
    return {.real = std::bit_cast<float>(static_cast<uint32_t>(value.integer << 16))};
  if (to == DType::kFloat16) return {.integer = to_float16(value.real)};
  if (to == DType::kBfloat16) return {.integer = to_bfloat16(value.real)};
  if (is_real(from)) {
    return is_real(to) ? Scalar{.real = to_real(to, value.real)}
                       : Scalar{.integer = real_to_integer(to, value.real)};
  }
  if (!is_real(to)) return {.integer = wrap(to, value.integer)};
  return {.real = from == DType::kUint64 ? to_real<uint64_t>(to, value.integer) : to_real(to, value.integer)};
}

Scalar reinterpret(DType from, DType to, Scalar value) {
  std::array<std::byte, 8> bytes{};
  write_element(from, bytes.data(), 0, value);
  return read_element(to, bytes.data(), 0);
}

Scalar read_element(DType type, const std::byte* array, int64_t position) {
  switch (type) {
    case DType::kFloat32: return {.real = read<float>(array, position)};
    case DType::kFloat64: return {.real = read<double>(array, position)};
    case DType::kBool:
    case DType::kInt8:
    case DType::kUint8: return {.integer = wrap(type, read<uint8_t>(array, position))};
    case DType::kInt32:
    case DType::kUint32: return {.integer = wrap(type, read<uint32_t>(array, position))};
    case DType::kInt64:
    case DType::kUint64: return {.integer = read<int64_t>(array, position)};
    default: return {.integer = wrap(type, read<uint16_t>(array, position))};
  }
}

void write_element(DType type, std::byte* array, int64_t position, Scalar value) {
  switch (type) {
    case DType::kFloat32: return write<float>(array, position, value.real);
    case DType::kFloat64: return write<double>(array, position, value.real);
    case DType::kBool:
    case DType::kInt8:
    case DType::kUint8: return write<uint8_t>(array, position, value.integer);
    case DType::kInt32:
    case DType::kUint32: return write<uint32_t>(array, position, value.integer);
    case DType::kInt64:
    case DType::kUint64: return write<int64_t>(array, position, value.integer);
    default: return write<uint16_t>(array, position, value.integer);
  }
}

}  // namespace vtakit::kernel
