// Each rounding that a layer's stages state is carried out. The real arithmetic between two of them is
// gathered into one Rounding.
#pragma once

#include <variant>

#include "compiler/vta/lower/stencil.h"

namespace vtakit::accel {

// The whole numbers of `unit` that are nearest to the ends of `range`, and those between.
Span to_whole_numbers(Range range, double unit, int zero_point = 0);
Range to_range(Span span);
bool is_whole(double value);
bool is_uniform(const std::vector<Affine>& maps);

// From one integer to the next, in this order.
struct Rounding {
  std::vector<Affine> lanes;
  Range clamp;
  double slope = 1;
  std::vector<double> channel_slopes;  // in place of `slope`, which is then -1
  std::optional<Operand> residual;
  IntType residual_type = kInt8;
  Range range;  // a second clamp
  double step = 0;
  int offset = 0;  // added to the rounded number of steps
  IntType type = kInt8;
  const Lookup* function = nullptr;  // of a 16-bit integer, ahead of all else
  bool follows_a_rounding = false;

  // An error in steps of 8 bits, in this rounding's own.
  double scaled(double tolerance) const { return is_wide(type) ? tolerance * (1 << kPlaneBits) : tolerance; }

  bool is_linear() const { return slope == 1 && !residual; }
  // Whether it adds the residual to a multiple of its input that all lanes share.
  bool is_plain_sum() const { return residual && slope == 1 && is_uniform(lanes) && lanes[0].scale > 0; }
  Range results() const { return is_linear() ? clamp.clamped(range) : range; }
  Span integers() const { return to_whole_numbers(results(), step, offset); }
  // Beyond this range the result saturates, whatever the residual.
  Range useful_range() const;
  // Clamps the rounded result, which equals clamping ahead of the rounding.
  void limit_to(Span integers) { range = range.clamped(Affine{step, -step * offset}(to_range(integers))); }
};

// Integers plus `offset`, times another tensor's integers less their zero point.
struct Gating {
  Operand gate;
  IntType type = kInt8;
  bool is_one_pixel = false;
  int offset = 0;
  int dropped_bits = 0;  // of the product, whose rest is within `reach` of zero
  int64_t reach = 0;
};

// A Lookup among these has an 8-bit index.
using IntegerStep = std::variant<Rounding, Lookup, Gating>;

// Refuses stages that do not fit that form. The result may refer to their tables.
std::vector<IntegerStep> gather_roundings(const std::vector<Activation>& activations, const Stencil& stencil,
                                          const std::vector<Stage>& stages);

// For a part that a Rounding has no room for.
void require_room(bool has_room, std::string_view what);

}  // namespace vtakit::accel
