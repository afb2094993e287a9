// Cuts a function of a 16-bit integer into straight pieces.
#pragma once

#include <vector>

#include "compiler/vta/lower/stencil.h"

namespace vtakit::accel {

// A real number for each of a run of integers, and the range that it is then clamped to.
struct Curve {
  Span inputs;
  std::vector<double> values;
  Range results;

  double at(int64_t x) const { return values[x - inputs.begin]; }
  Curve within(Span part) const {
    const auto first = values.begin() + (part.begin - inputs.begin);
    return {part, {first, first + part.size()}, results};
  }
  // Of the line through the values at both ends.
  double slope_over(Span part) const {
    return part.size() > 1 ? (at(part.end - 1) - at(part.begin)) / static_cast<double>(part.size() - 1) : 0;
  }
  // The least and the most that the values lie above a line of this slope through the origin.
  Range above(double slope, Span part) const;
};

// The inputs, without those at either end that only go further into saturation.
Span unsaturated_part(const Curve& curve);

// What is left of `part` between two tails that are each within `deviation` of straight. Activation functions
// curve only near zero, so a table that covers just this is far finer. It shares one input with each tail.
Span curved_part(const Curve& curve, Span part, double deviation);

}  // namespace vtakit::accel
