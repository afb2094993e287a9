// Turns "multiply by a real number, add another, round and clamp" into integer ALU passes, with a proven
// bound on the error.
#pragma once

#include "compiler/vta/lower/stencil.h"
#include "hardware/isa/isa.h"

namespace vtakit::accel {

// One sweep over a tile's sums. A lane is an entry of Stencil::affine.
struct Pass {
  enum class Kind : uint8_t {
    kAlu,
    kCopyToScratch,
    kAddScratch,
    kAddResidual,
  };
  Kind kind = Kind::kAlu;
  AluOp operation = AluOp::kAdd;
  bool on_scratch = false;
  // The second operand of each lane. REQUANT has two: the bias and the scale word. LOOKUP has none.
  std::vector<std::vector<int32_t>> operands;
  int zero_point = 0;  // REQUANT
  Span clamp;          // REQUANT
};

// Each lane's result is to be round(clamp(scale * x + bias)), for a positive scale.
struct RescaleGoal {
  std::vector<Affine> lanes;
  Span inputs;
  Span results;
  int zero_point = 0;    // a whole part that the biases share; it helps REQUANT
  double tolerance = 0;  // the error allowed beyond the half that rounding costs
};

struct Rescale {
  std::vector<Pass> passes;  // The first is an ADD or a REQUANT, so a constant for the inputs can join it.
  double error = 0;
};

// The fewest passes that meet the goal, if any do.
std::optional<Rescale> plan_rescale(const RescaleGoal& goal, bool has_requantize);

// The same operand in all `lanes`.
Pass uniform_pass(AluOp operation, int32_t operand, size_t lanes);

}  // namespace vtakit::accel
