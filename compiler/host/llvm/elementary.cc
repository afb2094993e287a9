#include "compiler/host/llvm/elementary.h"

#include <limits>
#include <numbers>
#include <ranges>

#include "compiler/host/kernel/nodes.h"
#include "compiler/host/kernel/scalar.h"
#include "compiler/host/kernel/traverse.h"

namespace vtakit::codegen {
namespace {

using kernel::Expr;
using kernel::Op;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr int kFractionBits = 23;
constexpr int kExponentBias = 127;
// ln 2 in two parts. The first is short enough that its product with any exponent is exact.
constexpr double kLn2High = 355.0 / 512;
constexpr double kLn2Low = std::numbers::ln2 - kLn2High;

Expr bits_of(const Expr& value) { return reinterpret(DType::kInt32, value); }
Expr float_from(const Expr& bits) { return reinterpret(DType::kFloat32, bits); }
Expr power_of_two(const Expr& exponent) { return float_from((exponent + kExponentBias) << kFractionBits); }

// For a `magnitude` that is not negative.
Expr with_sign_of(const Expr& value, const Expr& magnitude) {
  return float_from(bits_of(magnitude) | (bits_of(value) & INT32_MIN));
}

// e^x = 2^n * e^r with |r| <= ln 2 / 2. The power is applied in halves, since it may not be a float itself.
Expr inline_exp(const Expr& x) {
  // Results that underflow are slow to compute, and masked attention asks for many.
  const Expr vanishes = x < -104;
  const Expr bounded = select(vanishes, 0, min(x, 89));
  const Expr shift = 0x1.8p23F;  // Adding this leaves the nearest integer in the lowest bits.
  const Expr shifted = bounded * std::numbers::log2e + shift;
  const Expr n = shifted - shift;
  const Expr r = bounded - n * kLn2High - n * kLn2Low;
  const Expr series = polynomial(r, {1, 1, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040});
  const Expr exponent = bits_of(shifted) - bits_of(shift);
  const Expr half = exponent >> 1;
  return select(vanishes, 0, series * power_of_two(half) * power_of_two(exponent - half));
}

// x = 2^n * m with m near 1, and ln m = 2 atanh((m - 1) / (m + 1)).
Expr inline_log(const Expr& x) {
  const Expr subnormal = x < std::numeric_limits<float>::min();
  const Expr bits = bits_of(select(subnormal, x * 0x1p23F, x));
  const Expr exponent = (bits - bits_of(std::numbers::sqrt2_v<float> / 2)) >> kFractionBits;
  const Expr m = float_from(bits - (exponent << kFractionBits));
  const Expr n = cast(DType::kFloat32, exponent) - select(subnormal, 23.0F, 0.0F);
  const Expr s = (m - 1) / (m + 1);
  const Expr finite =
      s * polynomial(s * s, {2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9}) + n * kLn2Low + n * kLn2High;
  return select(x > 0, select(x < kInfinity, finite, x),
                select(x == 0, -kInfinity, std::numeric_limits<float>::quiet_NaN()));
}

Expr inline_tanh(const Expr& x) {
  const Expr near_zero = x * polynomial(x * x, {1, -1.0 / 3, 2.0 / 15, -17.0 / 315, 62.0 / 2835,
                                                -1382.0 / 155925, 21844.0 / 6081075});
  return select(abs(x) < 0.4, near_zero, with_sign_of(x, 1 - 2 / (inline_exp(2 * abs(x)) + 1)));
}

// Taylor's series below 1, and formula 7.1.26 of Abramowitz and Stegun from there on.
Expr inline_erf(const Expr& x) {
  std::vector<double> series;
  double term = 2 * std::numbers::inv_sqrtpi;
  for (int n = 0; n < 11; ++n, term /= -n) series.push_back(term / (2 * n + 1));
  const Expr t = 1 / (1 + 0.3275911 * abs(x));
  const Expr tail = t * polynomial(t, {0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429});
  return select(abs(x) < 1, x * polynomial(x * x, series),
                with_sign_of(x, 1 - tail * inline_exp(-min(x * x, 30))));
}

// From 2^23 on, floats have no fraction: adding that much rounds.
Expr inline_round(const Expr& x) {
  return select(abs(x) < 0x1p23F, with_sign_of(x, abs(x) + 0x1p23F - 0x1p23F), x);
}

Expr inline_floor(const Expr& x) {
  const Expr nearest = inline_round(x);
  return select(nearest > x, nearest - 1, nearest);
}

// What float32's exponent field exceeds float16's by.
constexpr int kRebias = (kExponentBias - 15) << kFractionBits;

Expr from_half(const Expr& half) {
  const Expr bits = cast(DType::kInt32, reinterpret(DType::kUint16, half));
  if (half.dtype() == DType::kBfloat16) return float_from(bits << 16);
  const Expr magnitude = bits & 0x7fff;
  const Expr subnormal = bits_of(cast(DType::kFloat32, magnitude) * 0x1p-24F);
  const Expr normal = (magnitude << 13) + kRebias;
  const Expr positive =
      select(magnitude < 0x400, subnormal, select(magnitude < 0x7c00, normal, normal + kRebias));
  return float_from(positive | (bits & 0x8000) << 16);
}

Expr shift_rounding_to_even(const Expr& bits, int places) {
  return (bits + ((1 << (places - 1)) - 1) + (bits >> places & 1)) >> places;
}

Expr half_bits(DType type, const Expr& x) {
  const Expr bits = bits_of(x);
  if (type == DType::kBfloat16) return select(is_nan(x), bits >> 16 | 0x40, shift_rounding_to_even(bits, 16));
  // The last place of 0.5 is that of a subnormal float16.
  const Expr subnormal = bits_of(abs(x) + 0.5) - bits_of(0.5F);
  const Expr normal = shift_rounding_to_even((bits & INT32_MAX) - kRebias, 13);
  const Expr finite = select(abs(x) < 0x1p-14F, subnormal, normal);
  return select(is_nan(x), 0x7e00, select(abs(x) < 65520, finite, 0x7c00)) | (bits >> 16 & 0x8000);
}

Expr expand(const Expr& node, bool has_rounding) {
  if (node->operands.size() != 1) return node;
  const Expr& x = node->operands[0];
  if (node->op == Op::kCast && kernel::is_half(x.dtype())) return from_half(x);
  if (node->op == Op::kCast && kernel::is_half(node.dtype()))
    return reinterpret(node.dtype(), cast(DType::kUint16, half_bits(node.dtype(), x)));
  if (node.dtype() != DType::kFloat32) return node;
  switch (node->op) {
    case Op::kExp: return inline_exp(x);
    case Op::kLog: return inline_log(x);
    case Op::kTanh: return inline_tanh(x);
    case Op::kErf: return inline_erf(x);
    case Op::kRound: return has_rounding ? node : inline_round(x);
    case Op::kFloor: return has_rounding ? node : inline_floor(x);
    case Op::kCeil: return has_rounding ? node : -inline_floor(-x);
    default: return node;
  }
}

}  // namespace

Expr polynomial(const Expr& x, const std::vector<double>& coefficients) {
  Expr sum;
  for (const double coefficient : std::views::reverse(coefficients))
    sum = sum.defined() ? sum * x + coefficient : Expr::real(x.dtype(), coefficient);
  return sum;
}

void expand_elementary_functions(kernel::Body& body, const Target& target) {
  const bool has_rounding = target.architecture != Architecture::kArmv7 &&
                            (target.architecture != Architecture::kX86_64 || !target.features.empty());
  replace_exprs(body, [&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& node) { return expand(node, has_rounding); });
  });
}

}  // namespace vtakit::codegen
