// The arithmetic that the ALU lacks, made from what it has: curves, sums past 32 bits and reciprocals.
#pragma once

#include <functional>

#include "compiler/vta/lower/rows/row_builder.h"

namespace vtakit::accel {

// Straight segments through a function of the position in INTERPOLATE's table, counted in segments.
struct Polyline {
  // A result is within this of the best straight line over its segment: a half each for rounding the
  // segment's value and the result, and the rest for its slope.
  static constexpr double kRoundingError = 1.04;

  Polyline(int count, const std::function<double(double)>& function);

  // How far that line is from a function, as a share of its value. `curvature` is f'' / f.
  static double sag(double curvature) { return curvature / 15; }

  std::vector<TableSegment> segments;
  int shift = 0;
};

// A number that may be past 32 bits is known by its low 32 bits, and by an estimate of it over 2^shift. If
// that is less than 2^31 off once scaled, the low bits tell how far. This makes the estimate the exact floor.
void correct_estimate(RowBuilder& build, Variable estimate, Variable low_bits, int shift);

// Sets a temporary to -bits in the rows where `value` is below `limit`, and to 0 in the others.
Variable shift_if_below(RowBuilder& build, Variable value, int32_t limit, int bits);

// value * 2^exponent. The value lies from 2^least_bits up to 2^kBits.
struct Floating {
  static constexpr int kBits = 30;

  Variable value;
  Variable exponent;
  int least_bits;
};

// REQUANT's scale word for factor / number, or with a `root` of 2 for factor / sqrt(number), where the
// exponent must be even. The quotient must lie between 2^-48 and 2^15. It uses up the number's variables.
Variable inverse_word(RowBuilder& build, const Floating& number, int root, double factor);

// Its error, as a share of the quotient.
double inverse_word_error(int root, double factor);

}  // namespace vtakit::accel
