#include "compiler/vta/lower/passes/curve.h"

namespace vtakit::accel {

Range Curve::above(double slope, Span part) const {
  Range found{Range{}.max, Range{}.min};
  for (int64_t x = part.begin; x < part.end; ++x) {
    const double height = at(x) - slope * static_cast<double>(x);
    found = {std::min(found.min, height), std::max(found.max, height)};
  }
  return found;
}

Span unsaturated_part(const Curve& curve) {
  const auto saturate_alike = [&](int64_t x, int64_t neighbour) {
    return std::max(curve.at(x), curve.at(neighbour)) <= curve.results.min ||
           std::min(curve.at(x), curve.at(neighbour)) >= curve.results.max;
  };
  Span part = curve.inputs;
  while (part.size() > 1 && saturate_alike(part.begin, part.begin + 1)) ++part.begin;
  while (part.size() > 1 && saturate_alike(part.end - 1, part.end - 2)) --part.end;
  return part;
}

Span curved_part(const Curve& curve, Span part, double deviation) {
  // Bisection ends on a length that it has found straight, even where a longer one is too.
  const auto longest_tail = [&](const auto& tail_of) {
    int64_t straight = 1;
    for (int64_t curved = part.size() + 1; curved - straight > 1;) {
      const int64_t length = (straight + curved) / 2;
      const Range heights = curve.above(curve.slope_over(tail_of(length)), tail_of(length));
      (heights.max - heights.min <= deviation ? straight : curved) = length;
    }
    return straight;
  };
  part.begin += longest_tail([&](int64_t length) { return Span{part.begin, part.begin + length}; }) - 1;
  part.end -= longest_tail([&](int64_t length) { return Span{part.end - length, part.end}; }) - 1;
  return part;
}

}  // namespace vtakit::accel
