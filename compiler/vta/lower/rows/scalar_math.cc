#include "compiler/vta/lower/rows/scalar_math.h"

#include <cmath>

#include "support/integers.h"

namespace vtakit::accel {
namespace {

// The table of an inverse has 64 segments from 1 to 2, and 128 more from 2 to 4.
constexpr int kLogSegmentsPerUnit = 6;

// factor = multiplier * 2^exponent, with as large a multiplier as REQUANT takes.
int exponent_of_factor(double factor) {
  return static_cast<int>(std::ceil(std::log2(factor / kMaxMultiplier)));
}

// A binary search for the leading bit. Afterwards the value has it among its top `step` bits.
void normalize(RowBuilder& build, const Floating& number, int step) {
  for (int64_t missing = round_up(Floating::kBits - step - number.least_bits, step); missing > 0;) {
    const auto bits = static_cast<int>(round_up(ceil_div(missing, 2), step));
    const Variable shift = shift_if_below(build, number.value, 1 << (Floating::kBits - bits), bits);
    build.combine(AluOp::kShr, number.value, shift);
    build.add(number.exponent, shift);
    missing -= bits;
  }
}

}  // namespace

Polyline::Polyline(int count, const std::function<double(double)>& function) {
  // A function may jump between two segments.
  const auto rise = [&](int index) { return function(index + 1 - 0x1p-30) - function(index); };
  double steepest = 1;
  for (int index = 0; index < count; ++index) steepest = std::max(steepest, std::abs(rise(index)));
  const int slope_bits = std::ilogb(static_cast<double>(kInt16.max()) / steepest);
  shift = kSegmentBits + slope_bits;
  for (int index = 0; index < count; ++index) {
    const double below_chord = function(index) + rise(index) / 2 - function(index + 0.5);
    segments.push_back(
        {std::llround(function(index) - below_chord / 2), std::llround(std::ldexp(rise(index), slope_bits))});
  }
}

void correct_estimate(RowBuilder& build, Variable estimate, Variable low_bits, int shift) {
  const Variable error = build.add(build.multiply(build.temporary(estimate), -(1 << shift)), low_bits);
  build.add(estimate, build.shift_right(error, shift));
}

Variable shift_if_below(RowBuilder& build, Variable value, int32_t limit, int bits) {
  return build.rescale(build.temporary(value), ScaleWord(bits), -limit, {-bits, 1});
}

Variable inverse_word(RowBuilder& build, const Floating& number, int root, double factor) {
  // The table holds signed values, and multipliers are unsigned.
  constexpr int kCentre = 1 << (kRequantMultiplierBits - 1);
  const int point = Floating::kBits - root;
  const int exponent = exponent_of_factor(factor);
  const Polyline table(((1 << root) - 1) << kLogSegmentsPerUnit, [&](double position) {
    const double mantissa = 1 + std::ldexp(position, -kLogSegmentsPerUnit);
    return std::ldexp(factor, -exponent) * std::pow(mantissa, -1.0 / root) - kCentre;
  });

  normalize(build, number, root);
  const ScaleWord to_position(std::ldexp(1, kLogSegmentsPerUnit + kSegmentBits - point));
  // A position that was rounded up past the last segment would read another table's.
  const Span positions{0, std::ssize(table.segments) << kSegmentBits};
  const Variable word = build.rescale(number.value, to_position, -(1 << point), positions);
  build.interpolate(word, table.segments, table.shift);
  build.add(word, build.multiply(number.exponent, (1 << kRequantMultiplierBits) / root));
  return build.apply(AluOp::kAdd, word,
                     kCentre + int64_t{point / root - exponent} * (1 << kRequantMultiplierBits));
}

double inverse_word_error(int root, double factor) {
  const double least_multiplier = std::ldexp(factor, -exponent_of_factor(factor)) / 2;
  const double power = 1.0 / root;
  return Polyline::kRoundingError / least_multiplier +
         Polyline::sag(std::ldexp(power * (power + 1), -2 * kLogSegmentsPerUnit));
}

}  // namespace vtakit::accel
