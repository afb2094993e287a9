#include "compiler/vta/lower/passes/functions.h"

#include <cmath>
#include <functional>
#include <numeric>

#include "compiler/vta/ir/contract.h"
#include "compiler/vta/ir/refusal.h"
#include "support/integers.h"

namespace vtakit::accel {
namespace {

// An input's position among the segments is its distance from an origin, times a zoom. This limit keeps that
// within 32 bits.
constexpr int64_t kMaxZoom = 32000;
// How far from straight a tail may be, in steps of 16 bits.
constexpr double kTailDeviation = 3;

int32_t low_32_bits(double value) { return static_cast<int32_t>(std::llround(std::fmod(value, 0x1p32))); }

int32_t saturated_16_bits(double value) { return low_32_bits(representable({}, kInt16).clamp(value)); }

// An entry of INTERPOLATE's table.
struct Piece {
  int32_t value = 0;
  int32_t slope = 0;
};

// Builds passes whose operands all lanes share.
class Recipe {
 public:
  explicit Recipe(size_t lanes) : lanes_(lanes) {}

  Recipe& on(WorkTile tile) {
    tile_ = tile;
    return *this;
  }
  Recipe& apply(AluOp operation, double operand) {
    return add(uniform_pass(operation, low_32_bits(operand), lanes_));
  }
  Recipe& shift_left(int bits) { return apply(AluOp::kShr, -bits); }
  Recipe& clamp(Span range) { return apply(AluOp::kMax, range.begin).apply(AluOp::kMin, range.end - 1); }
  Recipe& look_up(std::vector<int8_t> table) {
    return add({.operation = AluOp::kLookup, .table = std::move(table)});
  }
  Recipe& interpolate(const std::vector<Piece>& segments, int shift, Span results) {
    Pass pass{.operation = AluOp::kInterpolate, .immediate = shift, .clamp = results};
    for (const auto [value, slope] : segments) {
      for (const int32_t byte : {value, value >> 8, slope, slope >> 8})
        pass.table.push_back(static_cast<int8_t>(byte));
    }
    return add(std::move(pass));
  }
  Recipe& copy(WorkTile source) { return add(copy_pass(tile_, source)); }
  Recipe& combine(AluOp operation, WorkTile source) { return add(combine_pass(operation, tile_, source)); }
  Recipe& add(Pass pass) {
    pass.tile = tile_;
    append_merging(passes, std::move(pass));
    return *this;
  }

  Passes passes;

 private:
  size_t lanes_;
  WorkTile tile_ = kSums;
};

std::vector<int8_t> plane_of(const std::vector<int32_t>& values, IntType type, int plane) {
  std::vector<int8_t> bytes;
  for (const int32_t value : values) bytes.push_back(static_cast<int8_t>(byte_in_plane(value, type, plane)));
  return bytes;
}

// The inputs of segment `index`, where input x lies at the position (x - origin) * zoom.
Span segment_inputs(int64_t origin, int64_t zoom, int64_t index) {
  return {origin + ceil_div(index << kSegmentBits, zoom),
          origin + ceil_div((index + 1) << kSegmentBits, zoom)};
}

// The zoom that fits nearly as many segments as it can into the curved part, and ends one where that part
// does. A kink there, as HardSwish has, then costs nothing.
int64_t aligned_zoom(Span curved) {
  constexpr int kInnerSegments = kSegments - 2;
  const auto width = static_cast<double>(std::max<int64_t>(curved.size() - 1, 1));
  std::pair<double, double> best{Range{}.max, 0};  // how many inputs it misses the end by, and the zoom
  for (int count = kInnerSegments; count >= kInnerSegments * 3 / 4 && best.first > 1; --count) {
    const double positions = std::ldexp(count, kSegmentBits);
    const double zoom = std::min<double>(std::round(positions / width), kMaxZoom);
    best = std::min(best, {std::abs(positions / zoom - width), zoom});
  }
  return static_cast<int64_t>(best.second);
}

// With INTERPOLATE, whose first and last segments run on as the tails. The result is `gain` times the curve.
void add_interpolation(const Curve& curve, const Affine& gain, Span results, Recipe& recipe) {
  constexpr int kMaxShift = 47;
  const Span useful = unsaturated_part(curve);
  const Span curved = curved_part(curve, useful, kTailDeviation);
  const int64_t zoom = aligned_zoom(curved);
  const double segment_width = std::ldexp(1, kSegmentBits) / static_cast<double>(zoom);
  const int64_t origin = curved.begin - std::llround(segment_width);
  const auto inputs_of = [&](int index) {
    Span inputs = segment_inputs(origin, zoom, index);
    if (index == 0) inputs.begin = useful.begin;
    if (index == kSegments - 1) inputs.end = useful.end;
    if (!inputs.within(useful).empty()) return inputs.within(useful);
    // The results are saturated here, as at the nearer end.
    return index == 0 ? Span{useful.begin, useful.begin + 1} : Span{useful.end - 1, useful.end};
  };

  const double per_position = gain.scale / static_cast<double>(zoom);
  double steepest = 0;
  for (int index = 0; index < kSegments; ++index)
    steepest = std::max(steepest, std::abs(curve.slope_over(inputs_of(index))) * per_position);
  int shift = kMaxShift;
  while (shift > 0 && std::ldexp(steepest, shift) > kInt16.max()) --shift;

  std::vector<Piece> pieces(kSegments);
  for (int index = 0; index < kSegments; ++index) {
    Piece& piece = pieces[index];
    piece.slope = saturated_16_bits(std::ldexp(curve.slope_over(inputs_of(index)) * per_position, shift));
    const double slope = std::ldexp(piece.slope, -shift) / per_position;
    const Range heights = curve.above(slope, inputs_of(index));
    const double start = static_cast<double>(origin) + index * segment_width;
    piece.value = saturated_16_bits(gain(std::midpoint(heights.min, heights.max) + slope * start));
  }
  recipe.apply(AluOp::kAdd, -origin).apply(AluOp::kMul, zoom).interpolate(pieces, shift, results);
}

// With LOOKUP alone. Three tables give each segment's middle value, in two bytes, and its slope. The tails
// are multiples of the input beyond the curved part. The result has kFineBits below the curve's unit.
constexpr int kFineBits = 14;

void add_byte_tables(const Curve& curve, Recipe& recipe) {
  constexpr int kOffsetBits = 12;  // of a position within its segment
  // Half the resolution leaves room for values that the last clamp cuts off.
  constexpr int kMiddleBits = kFineBits + 1;
  const Span useful = unsaturated_part(curve);
  const Span curved = curved_part(curve, useful, kTailDeviation);
  const int64_t last_position = (int64_t{kSegments} << kSegmentBits) - 1;
  const int64_t zoom = std::min(last_position / std::max<int64_t>(curved.size() - 1, 1), kMaxZoom);
  const double segment_width = std::ldexp(1, kSegmentBits) / static_cast<double>(zoom);
  const auto inputs_of = [&](int index) { return segment_inputs(curved.begin, zoom, index).within(curved); };

  double steepest = 0;
  for (int index = 0; index < kSegments; ++index)
    steepest = std::max(steepest, std::abs(curve.slope_over(inputs_of(index))));
  const double unit_slope = std::ldexp(1, kOffsetBits - kFineBits) / segment_width;
  const double slope_factor = std::max(std::ceil(steepest / unit_slope / kInt8.max()), 1.0);
  std::vector<int32_t> middles(kSegments);
  std::vector<int8_t> slopes(kSegments);
  for (int index = 0; index < kSegments && !inputs_of(index).empty(); ++index) {
    slopes[index] =
        static_cast<int8_t>(std::lround(curve.slope_over(inputs_of(index)) / unit_slope / slope_factor));
    const double slope = slopes[index] * slope_factor * unit_slope;
    const Range heights = curve.above(slope, inputs_of(index));
    const double middle = static_cast<double>(curved.begin) + (index + 0.5) * segment_width;
    const double value = std::midpoint(heights.min, heights.max) + slope * middle;
    middles[index] = saturated_16_bits(std::ldexp(value, kFineBits - kMiddleBits));
  }
  const auto tail_factor = [&](Span tail) {
    const Range heights = curve.above(0, tail);
    const bool is_flat = heights.max - heights.min <= kTailDeviation + 1;
    return is_flat ? 0 : std::round(std::ldexp(curve.slope_over(tail), kFineBits));
  };
  const double left = tail_factor({useful.begin, curved.begin + 1});
  const double right = tail_factor({curved.end - 1, useful.end});
  const auto first = static_cast<double>(curved.begin);
  const auto last = static_cast<double>(curved.end - 1);

  constexpr WorkTile kPosition = kSecondScratch;
  const auto read = [&](std::vector<int8_t> table) -> Recipe& {
    return recipe.on(kScratch).copy(kPosition).apply(AluOp::kShr, kSegmentBits).look_up(std::move(table));
  };
  const auto add_scratch = [&] { recipe.on(kSums).combine(AluOp::kAdd, kScratch); };
  if (useful != curve.inputs) recipe.on(kSums).clamp(useful);
  recipe.on(kPosition).copy(kSums).clamp(curved).apply(AluOp::kAdd, -first).apply(AluOp::kMul, zoom);

  if (left != 0) recipe.on(kScratch).copy(kSums).apply(AluOp::kMin, first).apply(AluOp::kMul, left);
  recipe.on(kSums).apply(AluOp::kMax, last).apply(AluOp::kMul, right);
  if (left != 0) add_scratch();

  for (const int plane : {kHighPlane, kLowPlane}) {
    read(plane_of(middles, kInt16, plane)).shift_left(kMiddleBits + plane * kPlaneBits);
    add_scratch();
  }
  read(std::move(slopes));
  // The position's low bits, as a signed distance from its segment's middle.
  recipe.on(kPosition).apply(AluOp::kAdd, -(1 << (kSegmentBits - 1))).shift_left(32 - kSegmentBits);
  recipe.apply(AluOp::kShr, 32 - kOffsetBits);
  recipe.on(kScratch).combine(AluOp::kMul, kPosition).apply(AluOp::kMul, slope_factor);
  add_scratch();
  recipe.apply(AluOp::kAdd, std::ldexp(plane_origin(kInt16), kMiddleBits) - left * first - right * last);
}

// What the passes give for each input.
std::vector<int32_t> results_of(const Passes& passes, Span inputs) {
  std::array<std::vector<int32_t>, 3> tiles;
  tiles[kSums].resize(inputs.size());
  std::iota(tiles[kSums].begin(), tiles[kSums].end(), static_cast<int32_t>(inputs.begin));
  for (const Pass& pass : passes) {
    std::vector<int32_t>& tile = tiles[pass.tile];
    if (pass.kind == Pass::Kind::kCopy) {
      tile = tiles[pass.source];
      continue;
    }
    const Span clamp = pass.clamp.value_or(Span{});
    AluInputs in{.a = pass.operands.empty() ? 0 : pass.operands[0][0],
                 .imm = pass.immediate,
                 .low = static_cast<int32_t>(clamp.begin),
                 .high = static_cast<int32_t>(clamp.end - 1),
                 .table = pass.table.data()};
    const auto compute = alu_operation(pass.operation).compute;
    for (size_t i = 0; i < tile.size(); ++i) {
      in.dst = tile[i];
      if (pass.kind == Pass::Kind::kCombine) in.a = tiles[pass.source][i];
      tile[i] = compute(in);
    }
  }
  return std::move(tiles[kSums]);
}

double worst_error(const Passes& passes, const Curve& curve) {
  const std::vector<int32_t> results = results_of(passes, curve.inputs);
  double worst = 0;
  for (size_t i = 0; i < results.size(); ++i)
    worst = std::max(worst, std::abs(results[i] - curve.results.clamp(curve.values[i])));
  return worst;
}

void require_tables(const Extensions& extensions) {
  if (!extensions.lookup && !extensions.interpolate) throw Refusal{lacks_extension("lookup")};
}

}  // namespace

Passes look_up(const Extensions& extensions, const Lookup& lookup, size_t lanes) {
  require_tables(extensions);
  refuse_unless(has_planes(lookup.type), "a table cannot hold {}", to_string(lookup.type));
  Recipe recipe(lanes);
  if (extensions.interpolate && (is_wide(lookup.type) || !extensions.lookup)) {
    std::vector<Piece> pieces;
    for (const int32_t entry : lookup.entries) pieces.push_back({entry});
    recipe.apply(AluOp::kAdd, -kInt8.min()).shift_left(kSegmentBits);
    return recipe.interpolate(pieces, 0, {lookup.type.min(), lookup.type.max() + 1}).passes;
  }

  // LOOKUP indexes by the low byte, so the negative inputs come last.
  std::vector<int32_t> entries = lookup.entries;
  std::ranges::rotate(entries, entries.begin() - kInt8.min());
  if (!is_wide(lookup.type)) return recipe.look_up(plane_of(entries, kInt8, kLowPlane)).passes;
  recipe.on(kScratch).copy(kSums).look_up(plane_of(entries, kInt16, kLowPlane));
  recipe.on(kSums).look_up(plane_of(entries, kInt16, kHighPlane)).shift_left(kPlaneBits);
  return recipe.combine(AluOp::kAdd, kScratch).apply(AluOp::kAdd, plane_origin(kInt16)).passes;
}

Passes approximate(const Extensions& extensions, const Curve& curve, IntType type, size_t lanes) {
  require_tables(extensions);
  // Tables hold 16 bits, so results are centred in those, and 8-bit ones get a byte of fraction.
  const int spare_bits = kInt16.bits - type.bits;
  const bool is_centred = curve.results.clamped(representable({}, type)) == curve.results;
  const double centre = is_centred ? 0 : curve.results.min - static_cast<double>(type.min());
  const Affine to_table{std::ldexp(1, spare_bits), -std::ldexp(centre, spare_bits)};
  Curve scaled{curve.inputs, curve.values, to_table(curve.results)};
  for (double& value : scaled.values) value = to_table(value);
  const Span whole_results{std::llround(curve.results.min), std::llround(curve.results.max) + 1};

  const auto by_interpolation = [&](const Curve& part, int fraction_bits) {
    // A right shift rounds down, so the table adds nearly a half. A left one needs its clamp rounded inwards.
    const double unit = std::ldexp(1, fraction_bits);
    const double below_one = std::max(unit - 1, 0.0);
    const Span results{std::llround(std::ceil((curve.results.min - centre) * unit)),
                       std::llround(std::floor((curve.results.max - centre) * unit + below_one)) + 1};
    Recipe recipe(lanes);
    add_interpolation(part, {unit / to_table.scale, below_one / 2}, results, recipe);
    if (fraction_bits != 0) recipe.apply(AluOp::kShr, fraction_bits);
    if (centre != 0) recipe.apply(AluOp::kAdd, centre);
    return std::move(recipe.passes);
  };
  // Twice the pieces have a quarter of the error: f(x) = f(min(x, middle)) + f(max(x, middle)) - f(middle).
  const auto by_halves = [&] {
    const Span curved = curved_part(scaled, unsaturated_part(scaled), kTailDeviation);
    const int64_t middle = std::midpoint(curved.begin, curved.end - 1);
    const Passes lower = by_interpolation(scaled.within({curve.inputs.begin, middle + 1}), spare_bits - 1);
    const Passes upper = by_interpolation(scaled.within({middle, curve.inputs.end}), spare_bits - 1);
    Recipe recipe(lanes);
    recipe.on(kScratch).copy(kSums).apply(AluOp::kMax, middle);
    for (const Pass& pass : upper) recipe.add(pass);
    recipe.on(kSums).apply(AluOp::kMin, middle);
    for (const Pass& pass : lower) recipe.add(pass);
    recipe.combine(AluOp::kAdd, kScratch).apply(AluOp::kAdd, -results_of(upper, {middle, middle + 1})[0]);
    return recipe.clamp(whole_results).passes;
  };
  const auto by_byte_tables = [&] {
    const int fraction_bits = kFineBits + spare_bits;
    Recipe recipe(lanes);
    add_byte_tables(scaled, recipe);
    recipe.apply(AluOp::kAdd, std::ldexp(centre + 0.5, fraction_bits)).apply(AluOp::kShr, fraction_bits);
    return recipe.clamp(whole_results).passes;
  };

  // The cheapest first. One bit of fraction less leaves room for values that the clamp cuts off.
  std::vector<std::function<Passes()>> ways;
  if (extensions.interpolate) {
    for (const int bits : {spare_bits, spare_bits - 1})
      ways.emplace_back([&, bits] { return by_interpolation(scaled, bits); });
    ways.emplace_back(by_halves);
  }
  if (extensions.lookup) ways.emplace_back(by_byte_tables);
  double least_error = Range{}.max;
  for (const auto& way : ways) {
    Passes passes = way();
    least_error = std::min(least_error, worst_error(passes, curve));
    if (least_error <= error_bound(type)) return passes;
  }
  refuse("its function curves too much for a table of straight pieces, which would be {:.3g} steps off",
         least_error);
}

}  // namespace vtakit::accel
