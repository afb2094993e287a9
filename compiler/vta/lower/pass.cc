#include "compiler/vta/lower/pass.h"

#include <utility>

namespace vtakit::accel {
namespace {

bool adds_to_sums(const Pass& pass) {
  return pass.kind == Pass::Kind::kAlu && pass.operation == AluOp::kAdd && pass.tile == kSums;
}

bool take_constant(Pass& pass, int32_t constant) {
  if (adds_to_sums(pass)) {
    for (int32_t& operand : pass.operands[0]) operand = alu_arithmetic::add(operand, constant);
    return true;
  }
  const int64_t immediate = int64_t{pass.immediate} + constant;
  if (pass.operation != AluOp::kRequant || pass.tile != kSums || !std::in_range<int16_t>(immediate))
    return false;
  pass.immediate = static_cast<int>(immediate);
  pass.clamp = pass.clamp->shifted(constant);
  return true;
}

}  // namespace

Pass uniform_pass(AluOp operation, int32_t operand, size_t lanes, WorkTile tile) {
  return {.operation = operation, .tile = tile, .operands = {std::vector<int32_t>(lanes, operand)}};
}

void append_merging(Passes& passes, Pass next) {
  if (adds_to_sums(next) && !passes.empty()) {
    const std::vector<int32_t>& lanes = next.operands[0];
    if (std::ranges::count(lanes, lanes[0]) == std::ssize(lanes) && take_constant(passes.back(), lanes[0]))
      return;
  }
  passes.push_back(std::move(next));
}

}  // namespace vtakit::accel
