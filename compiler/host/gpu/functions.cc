#include "compiler/host/gpu/functions.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "compiler/host/kernel/nodes.h"
#include "compiler/host/kernel/scalar.h"
#include "compiler/host/kernel/traverse.h"
#include "compiler/host/llvm/elementary.h"

namespace vtakit::codegen::gpu {
namespace {

using kernel::Expr;
using kernel::Op;
using std::numbers::ln2;
using std::numbers::pi;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr int kFractionBits = 52;
constexpr int kExponentBias = 1023;
// ln 2 in two parts. The first is short enough that its product with any exponent is exact.
constexpr double kLn2High = 0x1.62e42fee00000p-1;
constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

// 1 / (2 pi) in binary: the 64 digits before the point, then as many after it as the largest float64 needs.
constexpr std::array<uint64_t, 20> kTurnsPerRadian{0,
                                                   0x28be60db9391054a,
                                                   0x7f09d5f47d4d3770,
                                                   0x36d8a5664f10e410,
                                                   0x7f9458eaf7aef158,
                                                   0x6dc91b8e909374b8,
                                                   0x01924bba82746487,
                                                   0x3f877ac72c4a69cf,
                                                   0xba208d7d4baed121,
                                                   0x3a671c09ad17df90,
                                                   0x4e64758e60d4ce7d,
                                                   0x272117e2ef7e4a0e,
                                                   0xc7fe25fff7816603,
                                                   0xfbcbc462d6829b47,
                                                   0xdb4d9fb3c9f2c26d,
                                                   0xd3d18fd9a797fa8b,
                                                   0x5d49eeb1faf97c5e,
                                                   0xcf41ce7de294a4ba,
                                                   0x9afed7ec47e35742,
                                                   0x1580cc11bf1edaea};

Expr word(uint64_t value) { return Expr::integer(DType::kUint64, static_cast<int64_t>(value)); }
Expr bits_of(const Expr& value) { return reinterpret(DType::kInt64, value); }
Expr real_from(const Expr& bits) { return reinterpret(DType::kFloat64, bits); }
Expr real(const Expr& value) { return cast(DType::kFloat64, value); }
Expr power_of_two(const Expr& exponent) { return real_from((exponent + kExponentBias) << kFractionBits); }
// Negated, if `x` has its sign bit set.
Expr times_sign_of(const Expr& x, const Expr& value) {
  return real_from(bits_of(value) ^ (bits_of(x) & INT64_MIN));
}

// The sum of x^n / (first + n * step)! for n below `count`.
Expr factorial_series(const Expr& x, int first, int step, int count) {
  std::vector<double> coefficients;
  double factorial = 1;
  for (int k = 0; std::ssize(coefficients) < count; factorial *= ++k) {
    if (k >= first && (k - first) % step == 0) coefficients.push_back(1 / factorial);
  }
  return polynomial(x, coefficients);
}

// The sum of x^n / (2n + 1) for n below 12: atanh(s) / s for x = s^2, and atan(s) / s for x = -s^2.
Expr odd_series(const Expr& x) {
  std::vector<double> coefficients;
  for (int n = 0; n < 12; ++n) coefficients.push_back(1.0 / (2 * n + 1));
  return polynomial(x, coefficients);
}

// e^x = 2^n * e^r. The power is applied in halves, since it may not be a float64 itself.
Expr exponential(const Expr& x) {
  const Expr bounded = clamp(x, -746.0, 710.0);
  const Expr n = round(bounded * std::numbers::log2e);
  const Expr exponent = cast(DType::kInt64, n);
  const Expr half = exponent >> 1;
  return factorial_series(bounded - n * kLn2High - n * kLn2Low, 0, 1, 14) * power_of_two(half) *
         power_of_two(exponent - half);
}

// x = 2^n * m with m near 1, and ln m = 2 atanh((m - 1) / (m + 1)).
Expr logarithm(const Expr& x) {
  const Expr subnormal = x < std::numeric_limits<double>::min();
  const Expr bits = bits_of(select(subnormal, x * 0x1p52, x));
  const Expr exponent = (bits - bits_of(std::numbers::sqrt2 / 2)) >> kFractionBits;
  const Expr m = real_from(bits - (exponent << kFractionBits));
  const Expr n = real(exponent) - select(subnormal, 52.0, 0.0);
  const Expr s = (m - 1) / (m + 1);
  const Expr finite = 2 * s * odd_series(s * s) + n * kLn2Low + n * kLn2High;
  return select(x > 0, select(x < kInfinity, finite, x), select(x == 0, -kInfinity, kNan));
}

// The quotient makes up for what rounding the sum has lost.
Expr log_of_one_plus(const Expr& x) {
  const Expr sum = 1 + x;
  return select(sum == 1 || x == kInfinity, x, logarithm(sum) * (x / (sum - 1)));
}

// The upper 64 bits of a product of 128.
Expr high_product(const Expr& a, const Expr& b) {
  const auto low = [](const Expr& x) { return x & word(UINT32_MAX); };
  const Expr middle = (a >> 32) * low(b) + (low(a) * low(b) >> 32);
  return (a >> 32) * (b >> 32) + (middle >> 32) + ((low(a) * (b >> 32) + low(middle)) >> 32);
}

struct Angle {
  Expr quarter_turns;  // Modulo 4.
  Expr rest;           // At most pi / 4 either way.
};

// Payne and Hanek's reduction of x = m * 2^e: the digits of 1 / (2 pi) down to 2^-e give whole turns, so m is
// multiplied only by the 192 that follow. No exponent is above `max_exponent`.
Angle reduce_angle(const Expr& x, int max_exponent) {
  const Expr bits = reinterpret(DType::kUint64, x);
  const Expr m = (bits & word((uint64_t{1} << kFractionBits) - 1)) | word(uint64_t{1} << kFractionBits);
  const Expr first_digit = (bits >> kFractionBits) - (kExponentBias + kFractionBits - 64);
  const auto stored = [&](int k) {
    Expr chosen = word(kTurnsPerRadian[k]);
    for (int first = 1; first <= (max_exponent - kFractionBits + 64) / 64; ++first)
      chosen = select(first_digit >> 6 == first, word(kTurnsPerRadian[first + k]), chosen);
    return chosen;
  };
  const Expr shift = first_digit & 63;
  const auto digits = [&](int k) { return stored(k) << shift | stored(k + 1) >> (64 - shift); };

  // The fraction of a turn in 128 bits, with each half signed.
  const Expr carried = high_product(m, digits(2));
  const Expr low = m * digits(1) + carried;
  const Expr high =
      m * digits(0) + high_product(m, digits(1)) + cast(DType::kUint64, low < carried) + (low >> 63);
  const Expr quarters = (high + word(uint64_t{1} << 61)) >> 62;
  const Expr turns = real(cast(DType::kInt64, high - (quarters << 62))) * 0x1p-64 +
                     real(cast(DType::kInt64, low)) * 0x1p-128;
  const Expr small = x < pi / 4;
  return {select(small, 0, cast(DType::kInt32, quarters)),
          select(small, x, select(x < kInfinity, turns * (2 * pi), kNan))};
}

// Of the angle and `more` quarter turns.
Expr sine(const Angle& angle, int more) {
  const Expr quarters = angle.quarter_turns + more;
  const Expr square = -(angle.rest * angle.rest);
  const Expr value = select((quarters & 1) == 0, angle.rest * factorial_series(square, 1, 2, 9),
                            factorial_series(square, 0, 2, 10));
  return select((quarters & 2) == 0, value, -value);
}

// For an x that is not negative. Halving the angle twice leaves a short series.
Expr arctangent(const Expr& x) {
  Expr t = select(x > 1, 1 / x, x);
  for (int halving = 0; halving < 2; ++halving) t = t / (1 + sqrt(1 + t * t));
  const Expr angle = 4 * t * odd_series(-(t * t));
  return select(x > 1, pi / 2 - angle, angle);
}

// The sum or the difference of e^x / 2 and e^-x / 2, where e^x itself may be too large.
Expr half_exponentials(const Expr& x, double sign) {
  const Expr root = exponential(x * 0.5);
  return root * 0.5 * root + 0.5 * sign / (root * root);
}

Expr small_sinh(const Expr& x) { return x * factorial_series(x * x, 1, 2, 10); }

Expr unary_function(Op op, const Expr& x, int max_exponent) {
  constexpr double kSquareSwampsOne = 0x1p28;
  const Expr a = abs(x);
  switch (op) {
    case Op::kExp: return exponential(x);
    case Op::kLog: return logarithm(x);
    case Op::kSin: return times_sign_of(x, sine(reduce_angle(a, max_exponent), 0));
    case Op::kCos: return sine(reduce_angle(a, max_exponent), 1);
    case Op::kTan: {
      const Angle angle = reduce_angle(a, max_exponent);
      return times_sign_of(x, sine(angle, 0) / sine(angle, 1));
    }
    case Op::kAsin: return times_sign_of(x, arctangent(a / sqrt((1 - a) * (1 + a))));
    case Op::kAcos: return 2 * arctangent(sqrt((1 - x) / (1 + x)));
    case Op::kAtan: return times_sign_of(x, arctangent(a));
    case Op::kSinh: return times_sign_of(x, select(a < 1, small_sinh(a), half_exponentials(a, -1)));
    case Op::kCosh: return half_exponentials(a, 1);
    case Op::kTanh: {
      const Expr s = small_sinh(a);
      return times_sign_of(x, select(a < 1, s / sqrt(1 + s * s), 1 - 2 / (exponential(2 * a) + 1)));
    }
    case Op::kAsinh: {
      const Expr large = a > kSquareSwampsOne;
      return times_sign_of(x, log_of_one_plus(select(large, a - 1, a + a * a / (1 + sqrt(1 + a * a)))) +
                                  select(large, ln2, 0.0));
    }
    case Op::kAcosh: {
      const Expr large = x > kSquareSwampsOne;
      const Expr t = x - 1;
      return select(x < 1, kNan,
                    log_of_one_plus(select(large, t, t + sqrt(t * (t + 2)))) + select(large, ln2, 0.0));
    }
    case Op::kAtanh: return times_sign_of(x, 0.5 * log_of_one_plus(2 * a / (1 - a)));
    default: fail("a GPU has no {}", name_of(op));
  }
}

// For float32s, widened. The error of the logarithm's product is then far below their last place.
Expr power(const Expr& x, const Expr& y) {
  constexpr double kMaxMultiplied = 8;
  if (y.is_constant() && y->real >= 1 && y->real <= kMaxMultiplied && y->real == std::floor(y->real))
    return y->real == 1 ? x : x * power(x, y->real - 1);
  const Expr magnitude =
      select(y == 0 || x == 1 || (x == -1 && !is_nan(y)), 1.0, exponential(y * logarithm(abs(x))));
  const Expr whole = floor(y) == y;
  const Expr odd = whole && floor(y * 0.5) * 2 != y;
  return select(!whole && x < 0 && x > -kInfinity, kNan, select(odd, times_sign_of(x, magnitude), magnitude));
}

bool is_missing(const Expr& node) {
  if (!kernel::is_real(node.dtype())) return false;
  return node->op == Op::kRem ||
         (node.dtype() == DType::kFloat64 && (node->op == Op::kPow || node->op == Op::kErf));
}

Expr expand(const Expr& node) {
  if (node->op != Op::kPow && node->op < Op::kExp) return node;
  const Expr x = real(node->operands[0]);
  const int max_exponent = node.dtype() == DType::kFloat32 ? 127 : kExponentBias;
  return cast(node.dtype(), node->op == Op::kPow ? power(x, real(node->operands[1]))
                                                 : unary_function(node->op, x, max_exponent));
}

}  // namespace

std::string missing_function(const kernel::Body& body) {
  std::string missing;
  visit_exprs(body, [&](const Expr& expr) {
    visit(expr, [&](const Expr& node) {
      if (is_missing(node))
        missing =
            fmt::format("{} {}", name_of(node.dtype()), node->op == Op::kRem ? "fmod" : name_of(node->op));
    });
  });
  return missing;
}

void expand_functions(kernel::Body& body) {
  const std::string missing = missing_function(body);
  require(missing.empty(), "the GPU back end has no {}", missing);
  expand_elementary_functions(body, gpu_target());
  replace_exprs(body, [](const Expr& expr) { return rewrite(expr, expand); });
}

}  // namespace vtakit::codegen::gpu
