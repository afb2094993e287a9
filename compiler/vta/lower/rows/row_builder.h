// Writes the steps of a RowPlan as a short program on variables. All arithmetic wraps to 32 bits.
#pragma once

#include "compiler/vta/lower/rows/row_plan.h"

namespace vtakit::accel {

// An entry of INTERPOLATE's table. Both fit 16 bits.
struct TableSegment {
  int64_t value = 0;
  int64_t slope = 0;
};

// The multiplier and the shift that bring REQUANT nearest to a positive factor below 2^16.
struct ScaleWord {
  explicit ScaleWord(double factor);

  int32_t bits = 0;
  double error = 0;  // relative
};

inline constexpr double kMaxMultiplier = (1 << kRequantMultiplierBits) - 1;
inline constexpr Span kAnyInt32{kInt32.min(), kInt32.max() + 1};

class RowBuilder {
 public:
  // These give a new statistic.
  Variable constant(int32_t value);
  Variable copy(Variable statistic);
  Variable reduce(AluOp operation, Variable elements, int immediate = 0);

  // These change the target, and return it.
  Variable assign(Variable target, Variable source) { return combine(AluOp::kCopy, target, source); }
  Variable apply(AluOp operation, Variable target, int64_t constant);
  Variable combine(AluOp operation, Variable target, Variable source);
  Variable add(Variable target, Variable source) { return combine(AluOp::kAdd, target, source); }
  Variable multiply(Variable target, int64_t factor) { return apply(AluOp::kMul, target, factor); }
  Variable shift_right(Variable target, int bits) { return apply(AluOp::kShr, target, bits); }
  Variable shift_left(Variable target, int bits) { return shift_right(target, -bits); }
  // (target + bias) * factor, to the nearest of the results.
  Variable rescale(Variable target, const ScaleWord& factor, int32_t bias = 0, Span results = kAnyInt32);
  Variable interpolate(Variable target, const std::vector<TableSegment>& segments, int shift);

  // REQUANT of the sums, with a bias and a scale word for each row.
  void requantize_rows(Variable bias, Variable word, Span results, int offset = 0);
  // The lanes of the sums beyond the last channel must not count in a reduction.
  void zero_padding() { on_padding(AluOp::kMul, {1, 0}); }
  void raise_padding() { on_padding(AluOp::kMax, {INT32_MIN, INT32_MAX}); }
  void load_mask(Variable target, RowPlan::Mask mask);

  // A statistic for what is needed only by the next few steps.
  Variable temporary(Variable source);

  RowPlan finish() && { return std::move(plan_); }

 private:
  Variable new_statistic() { return kFirstStatistic + plan_.statistics++; }
  Variable append(RowStep step);
  int add_constant(RowPlan::Constant constant);
  void on_padding(AluOp operation, RowPlan::Constant constant);

  RowPlan plan_;
  std::optional<Variable> temporary_;
};

}  // namespace vtakit::accel
