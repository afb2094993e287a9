#include "compiler/vta/lower/rows/exponentials.h"

#include <cmath>
#include <numbers>

#include "compiler/vta/ir/parts.h"
#include "compiler/vta/lower/rows/row_stencil.h"
#include "compiler/vta/lower/rows/scalar_math.h"
#include "support/integers.h"

namespace vtakit::accel {
namespace {

// The largest value of a table, with room for its errors.
constexpr double kTableTop = 32760;

// The sums are to hold -(scores * score_factor + mask * mask_factor), in whole numbers. A REQUANT then takes
// the distance from the row's least to a position in a table.
struct LogitGrid {
  int64_t score_factor = 1;
  int64_t mask_factor = 0;
  double positions_per_unit = 1;
  double error = Range{}.max;  // of a distance
};

// The coarsest grid that both operands' steps fit, or else the one that they fit best. Only distances up to
// `cutoff` matter.
std::optional<LogitGrid> find_logit_grid(const LayerContext& context, double positions_per_logit,
                                         double cutoff) {
  constexpr double kCloseEnough = 3e-5;
  constexpr int64_t kMaxScoreFactor = 1 << 14;
  const auto& mask = context.core<Softmax>()->mask;
  const auto score_steps = static_cast<double>(context.input().type.count());
  const double score_step = context.input_quantization().scale;
  const double mask_steps =
      mask ? static_cast<double>(context.activations.at(mask->values.id).type.count()) : 0;
  // No score makes up for this much of a mask.
  const double decisive = score_step * score_steps + cutoff;
  const double mask_step = mask ? std::min(mask->values.quantization.scale, decisive) : decisive;

  LogitGrid best;
  for (int64_t factor = 1; factor <= kMaxScoreFactor && best.error > kCloseEnough; ++factor) {
    const double unit = score_step / static_cast<double>(factor);
    const double mask_factor = std::round(mask_step / unit);
    if (static_cast<double>(factor) * score_steps + mask_factor * mask_steps >= 0x1p31) break;
    if (unit * positions_per_logit > kMaxMultiplier) continue;
    const double error =
        ScaleWord(unit * positions_per_logit).error * cutoff + 1 / positions_per_logit +
        std::abs(mask_factor * unit - mask_step) * std::min(mask_steps, decisive / mask_step);
    if (error < best.error)
      best = {factor, mask ? std::llround(mask_factor) : 0, unit * positions_per_logit, error};
  }
  return std::isfinite(best.error) ? std::optional(best) : std::nullopt;
}

// Leaves each element's position in the sums. The largest logit lies `offset` units into the table.
Exponentials start_with_positions(const LayerContext& context, const LogitGrid& grid, int64_t last_position,
                                  int offset = 0) {
  // The array multiplies for free, but only by a byte.
  const auto in_array = [](int64_t factor) { return factor > 0 && factor <= kInt8.max() ? factor : 1; };
  const auto term = [&](const Operand& operand, int64_t factor) {
    return stored_integers(context, operand, static_cast<int8_t>(-in_array(factor)));
  };
  Exponentials result{.input = term(context.layer.inputs[0], grid.score_factor),
                      .error = {.relative = grid.error}};
  RowBuilder& build = result.build;
  build.multiply(kSums, grid.score_factor / in_array(grid.score_factor));
  if (const auto& mask = context.core<Softmax>()->mask) {
    Activation shape = context.activations.at(mask->values.id);
    if (even_step(shape))
      shape = {.size = {shape.pixels(), 1}, .channels = shape.channels, .type = shape.type};
    build.load_mask(kScratch, {term(mask->values, grid.mask_factor), shape, mask->pixels});
    build.add(kSums, build.multiply(kScratch, grid.mask_factor / in_array(grid.mask_factor)));
  }
  build.raise_padding();
  const Variable bias =
      build.apply(AluOp::kAdd, build.multiply(build.reduce(AluOp::kReduceMin, kSums), -1), offset);
  build.requantize_rows(bias, build.constant(ScaleWord(grid.positions_per_unit).bits),
                        {0, last_position + 1});
  return result;
}

// 8-bit scores have 256 distances. Each goes to the middle of a segment of its own, where the slope counts
// 2^15 times and so holds a weight's high bits.
std::optional<Exponentials> by_listing(const LayerContext& context) {
  constexpr int64_t kMiddle = 1 << (kSegmentBits - 1);
  if (is_wide(context.input().type) || context.core<Softmax>()->mask) return std::nullopt;
  Exponentials result = start_with_positions(
      context, {.score_factor = 2, .positions_per_unit = kMiddle, .error = 0}, kInt32.max(), 1);
  result.largest =
      std::floor(std::ldexp(1, Floating::kBits) / static_cast<double>(context.input().channels + 1));
  std::vector<TableSegment> segments;
  for (int distance = 0; distance < kSegments; ++distance) {
    const int64_t weight =
        std::llround(result.largest * std::exp(-distance * context.input_quantization().scale));
    segments.push_back({weight % kMiddle, weight / kMiddle});
  }
  result.build.interpolate(kSums, segments, 0);
  result.build.zero_padding();
  result.total = result.build.reduce(AluOp::kReduceSum, kSums);
  result.error.absolute = 0.5 / result.largest;
  return result;
}

// The table gives each weight's square root. A reduction of squares drops low bits to fit its total, unless a
// second one brings them back.
std::optional<Exponentials> by_squaring(const LayerContext& context, bool has_exact_total) {
  constexpr int kCurvedSegments = kSegments - 1;
  const int64_t length = context.input().channels;
  // All the weights that count as zero are a quarter of a 16-bit step together.
  const double negligible = 0x1p-18 / static_cast<double>(length);
  const double segment = -std::log(negligible) / kCurvedSegments;
  const auto grid = find_logit_grid(context, (1 << kSegmentBits) / segment, -std::log(negligible));
  if (!grid) return std::nullopt;

  Exponentials result = start_with_positions(context, *grid, kCurvedSegments << kSegmentBits);
  RowBuilder& build = result.build;
  const Polyline roots(kSegments, [&](double position) {
    return position < kCurvedSegments ? kTableTop * std::exp(-position * segment / 2) : 0;
  });
  build.interpolate(kSums, roots.segments, roots.shift);
  build.zero_padding();
  result.total_shift = ceil_log2(length);
  result.total = build.reduce(AluOp::kReduceSquares, kSums, result.total_shift);
  if (has_exact_total)
    correct_estimate(build, result.total, build.reduce(AluOp::kReduceSquares, kSums), result.total_shift);
  build.combine(AluOp::kMul, kSums, kSums);

  result.largest = kTableTop * kTableTop;
  result.error.absolute = negligible + (has_exact_total ? 2 : 2 + (1 << result.total_shift)) / result.largest;
  result.error.by_root = 2 * Polyline::kRoundingError / kTableTop;
  result.error.relative += 2 * Polyline::sag(segment * segment / 4);
  return result;
}

// 2^-(whole + fraction): the table gives the fraction's power, and a shift the rest.
std::optional<Exponentials> by_shifting(const LayerContext& context) {
  constexpr int kOctaveSegments = 64;
  constexpr int kFractionBits = kSegmentBits + ceil_log2(kOctaveSegments);
  constexpr int kOctaves = Floating::kBits + 1;
  constexpr int kHeadroom = Floating::kBits - (kInt16.bits - 1);
  const auto grid =
      find_logit_grid(context, std::ldexp(std::numbers::log2e, kFractionBits), kOctaves * std::numbers::ln2);
  if (!grid) return std::nullopt;

  Exponentials result = start_with_positions(context, *grid, kOctaves << kFractionBits);
  RowBuilder& build = result.build;
  build.shift_right(build.assign(kScratch, kSums), kFractionBits);
  // Shifts leave the fraction signed, so the halves of the octave change places.
  build.shift_right(build.shift_left(kSums, 32 - kFractionBits), 32 - kFractionBits);
  build.apply(AluOp::kAdd, kSums, 1 << (kFractionBits - 1));
  const Polyline powers(kOctaveSegments, [](double position) {
    return kTableTop * std::exp2(-std::fmod(position / kOctaveSegments + 0.5, 1));
  });
  build.interpolate(kSums, powers.segments, powers.shift);
  build.combine(AluOp::kShr, build.shift_left(kSums, kHeadroom), kScratch);
  build.zero_padding();
  result.total_shift = ceil_log2(context.input().channels);
  result.total =
      build.reduce(AluOp::kReduceSum, build.shift_right(build.assign(kScratch, kSums), result.total_shift));
  correct_estimate(build, result.total, build.reduce(AluOp::kReduceSum, kSums), result.total_shift);

  result.largest = std::ldexp(kTableTop, kHeadroom);
  result.error.absolute = 1 / result.largest;
  result.error.relative += Polyline::kRoundingError / (kTableTop / 2) +
                           Polyline::sag(std::pow(std::numbers::ln2 / kOctaveSegments, 2));
  return result;
}

}  // namespace

double Exponentials::Error::at(double weight) const {
  return absolute + by_root * std::sqrt(weight) + relative * weight;
}

const std::array<ExponentialMethod, 4> kExponentialMethods{
    by_listing,
    [](const LayerContext& context) { return by_squaring(context, /*has_exact_total=*/false); },
    [](const LayerContext& context) { return by_squaring(context, /*has_exact_total=*/true); },
    by_shifting,
};

}  // namespace vtakit::accel
