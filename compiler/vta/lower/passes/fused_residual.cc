#include "compiler/vta/lower/passes/fused_residual.h"

#include <cmath>

#include "hardware/isa/array_mode.h"

namespace vtakit::accel {
namespace {

constexpr int64_t kMostKept = (1 << (kResidualBits - 1)) - 1;
constexpr double kLargestFactor = (1 << kRequantMultiplierBits) - 1;

// The goal of one pass: round(per_kept * kept + per_byte * (byte - zero_byte) + constant) + offset.
struct Blend {
  int plane = kLowPlane;
  Span kept;
  double per_kept = 0;
  double per_byte = 0;
  int zero_byte = 0;
  double constant = 0;
  int offset = 0;
  Span results;
  double unit = 1;  // of the results, in the rounding's steps
};

// The same in the hardware's integers, for one weight.
struct BlendIntegers {
  double bias;
  double multiplier;
  double factor;
  int shift;
};

// The factor and the multiplier share a shift, so a weight above one lends a coarse residual more bits.
BlendIntegers fit_blend(const Blend& blend, int weight) {
  const double per_product = blend.per_byte / weight;
  const int shift =
      std::clamp(kRequantMultiplierBits - 1 - std::ilogb(std::max(blend.per_kept, std::abs(per_product))), 0,
                 (1 << kRequantShiftBits) - 1);
  const auto scaled = [&](double real) {
    return std::clamp(std::round(std::ldexp(real, shift)), -kLargestFactor, kLargestFactor);
  };
  const double bias = std::round(blend.constant / per_product) - weight * blend.zero_byte;
  return {std::clamp(bias, -0x1p30, 0x1p30), scaled(per_product), scaled(blend.per_kept), shift};
}

// The error is linear in both operands, so it peaks at a corner. It leaves out the last rounding's half step.
double blend_error(const std::vector<Blend>& blends, int weight) {
  double total = 0;
  for (const Blend& blend : blends) {
    const auto [bias, multiplier, factor, shift] = fit_blend(blend, weight);
    double worst = 0;
    for (const double kept : {blend.kept.begin, blend.kept.end - 1}) {
      for (const double byte : {kInt8.min(), kInt8.max()}) {
        const double exact =
            blend.per_kept * kept + blend.per_byte * (byte - blend.zero_byte) + blend.constant;
        const double reached = std::ldexp((weight * byte + bias) * multiplier + kept * factor, -shift);
        worst = std::max(worst, std::abs(reached - exact));
      }
    }
    total += (worst + 0.5) * blend.unit;
  }
  return total - 0.5;
}

// A high plane goes first, and leaves the sum so far in a fine unit.
std::vector<Blend> blends_of(const Rounding& rounding, Span sums, const Affine& to_real) {
  const Quantization& addend = rounding.residual->quantization;
  const IntType type = rounding.residual_type;
  const auto offset = static_cast<int>(std::clamp<int64_t>(rounding.offset, kInt16.min(), kInt16.max()));
  Blend low{.kept = sums,
            .per_kept = to_real.scale / rounding.step,
            .per_byte = addend.scale / rounding.step,
            .zero_byte = byte_in_plane(addend.zero_point, type, kLowPlane),
            .constant = to_real.bias / rounding.step + rounding.offset - offset,
            .offset = offset,
            .results = rounding.integers()};
  if (!is_wide(type)) return {low};

  // Beyond this range the result saturates, whatever the low plane.
  const Range results = Affine{1, -offset - low.constant}(to_range(low.results));
  const double margin = static_cast<double>(kInt8.count()) * std::abs(low.per_byte) + 1;
  const Range useful{results.min - margin, results.max + margin};
  const double unit = finest_kept_unit(useful);
  const Blend high{.plane = kHighPlane,
                   .kept = sums,
                   .per_kept = low.per_kept / unit,
                   .per_byte = std::ldexp(low.per_byte, kPlaneBits) / unit,
                   .zero_byte = byte_in_plane(addend.zero_point, type, kHighPlane),
                   .results = to_whole_numbers(useful, unit),
                   .unit = unit};
  low.kept = high.results;
  low.per_kept = unit;
  return {high, low};
}

}  // namespace

std::optional<FusedResidual> plan_fused_residual(const Rounding& rounding, Span sums, const Affine& to_real,
                                                 size_t lanes) {
  if (sums.within({-kMostKept, kMostKept + 1}) != sums ||
      !std::isnormal(rounding.residual->quantization.scale))
    return {};
  const std::vector<Blend> blends = blends_of(rounding, sums, to_real);
  FusedResidual fused{.error = blend_error(blends, 1)};
  for (int weight = 2; weight <= kInt8.max(); ++weight) {
    if (const double error = blend_error(blends, weight); error < fused.error) fused = {{}, weight, error};
  }
  for (const Blend& blend : blends) {
    const auto [bias, multiplier, factor, shift] = fit_blend(blend, fused.weight);
    fused.passes.push_back({.kind = Pass::Kind::kAddResidual, .place = blend.plane});
    fused.passes.push_back({.operation = AluOp::kRequant,
                            .operands = {std::vector(lanes, static_cast<int32_t>(bias)),
                                         std::vector(lanes, scale_word(static_cast<int>(multiplier), shift))},
                            .immediate = blend.offset,
                            .clamp = blend.results,
                            .fused = true,
                            .residual_factor = static_cast<int>(factor)});
  }
  return fused;
}

double finest_kept_unit(Range range) {
  return std::exp2(std::ceil(std::log2(std::max({-range.min, range.max, 1.0}) / kMostKept)));
}

}  // namespace vtakit::accel
