// Turns "multiply by a real number, add another, round and clamp" into integer ALU passes, with a proven
// bound on the error.
#pragma once

#include "compiler/vta/lower/pass.h"

namespace vtakit::accel {

// Each lane's result is to be round(clamp(scale * x + bias)), for a positive scale.
struct RescaleGoal {
  std::vector<Affine> lanes;
  Span inputs;
  std::vector<int64_t> reaches;  // If not empty, each lane's inputs lie this close to zero too.
  Span results;
  int zero_point = 0;    // a whole part that the biases share; it helps REQUANT
  double tolerance = 0;  // the error allowed beyond the half that rounding costs
};

struct Rescale {
  Passes passes;  // The first is an ADD or a REQUANT, so a constant for the inputs can join it.
  double error = 0;
};

// The fewest passes that meet the goal, if any do.
std::optional<Rescale> plan_rescale(const RescaleGoal& goal, bool has_requantize);

// For a goal whose tolerance is several units, which the fewest passes might use up for no reason. It takes
// the closest result that it finds, unless one REQUANT meets the goal.
std::optional<Rescale> plan_close_rescale(RescaleGoal goal, bool has_requantize);

}  // namespace vtakit::accel
