#include "compiler/vta/lower/rows/row_builder.h"

#include <cmath>
#include <utility>

#include "hardware/isa/array_mode.h"
#include "support/error.h"

namespace vtakit::accel {

ScaleWord::ScaleWord(double factor) {
  const int shift = std::min(kRequantMultiplierBits - 1 - std::ilogb(factor), (1 << kRequantShiftBits) - 1);
  require(shift >= 0, "REQUANT cannot multiply by {}", factor);
  const double exact = std::ldexp(factor, shift);
  const double multiplier = std::min(std::round(exact), kMaxMultiplier);
  bits = scale_word(static_cast<int>(multiplier), shift);
  error = std::abs(multiplier / exact - 1);
}

Variable RowBuilder::constant(int32_t value) {
  return append(
      {RowStep::Kind::kWithConstants, AluOp::kCopy, new_statistic(), {add_constant({value, value})}});
}

Variable RowBuilder::copy(Variable statistic) { return assign(new_statistic(), statistic); }

Variable RowBuilder::temporary(Variable source) {
  if (!temporary_) temporary_ = new_statistic();
  return assign(*temporary_, source);
}

Variable RowBuilder::reduce(AluOp operation, Variable elements, int immediate) {
  return append({RowStep::Kind::kReduce, operation, new_statistic(), {elements}, immediate});
}

Variable RowBuilder::apply(AluOp operation, Variable target, int64_t constant) {
  const bool changes_nothing = operation == AluOp::kMul
                                   ? constant == 1
                                   : constant == 0 && (operation == AluOp::kAdd || operation == AluOp::kShr);
  if (changes_nothing) return target;
  const auto low_bits = static_cast<int32_t>(constant);
  if (std::in_range<int16_t>(low_bits))
    return append({.operation = operation, .target = target, .immediate = low_bits});
  return append({RowStep::Kind::kWithConstants, operation, target, {add_constant({low_bits, low_bits})}});
}

Variable RowBuilder::combine(AluOp operation, Variable target, Variable source) {
  return append({RowStep::Kind::kWithVariable, operation, target, {source}});
}

Variable RowBuilder::rescale(Variable target, const ScaleWord& factor, int32_t bias, Span results) {
  return append({.kind = RowStep::Kind::kWithConstants,
                 .operation = AluOp::kRequant,
                 .target = target,
                 .operands = {add_constant({bias, bias}), add_constant({factor.bits, factor.bits})},
                 .clamp = results});
}

Variable RowBuilder::interpolate(Variable target, const std::vector<TableSegment>& segments, int shift) {
  RowStep step{.operation = AluOp::kInterpolate, .target = target, .immediate = shift, .clamp = kAnyInt32};
  for (const auto [value, slope] : segments) {
    require(std::in_range<int16_t>(value) && std::in_range<int16_t>(slope),
            "a segment of value {} and slope {} does not fit a table", value, slope);
    for (const int64_t byte : {value, value >> 8, slope, slope >> 8})
      step.table.push_back(static_cast<int8_t>(byte));
  }
  return append(std::move(step));
}

void RowBuilder::requantize_rows(Variable bias, Variable word, Span results, int offset) {
  append({RowStep::Kind::kWithStatistics, AluOp::kRequant, kSums, {bias, word}, offset, results});
}

void RowBuilder::load_mask(Variable target, RowPlan::Mask mask) {
  plan_.mask = std::move(mask);
  append({.kind = RowStep::Kind::kLoadMask, .target = target});
}

Variable RowBuilder::append(RowStep step) { return plan_.steps.emplace_back(std::move(step)).target; }

int RowBuilder::add_constant(RowPlan::Constant constant) {
  plan_.constants.push_back(constant);
  return static_cast<int>(plan_.constants.size() - 1);
}

void RowBuilder::on_padding(AluOp operation, RowPlan::Constant constant) {
  append({RowStep::Kind::kOnPadding, operation, kSums, {add_constant(constant)}});
}

}  // namespace vtakit::accel
