// How much error a core along the channels may make, which depends on the stages up to the first rounding.
#pragma once

#include "compiler/vta/ir/layer.h"

namespace vtakit::accel {

struct ErrorBudget {
  struct Channel {
    double steps_per_unit;  // of the first rounding, for a change of 1 in the core's result
    double reach;           // Results of a larger magnitude saturate, or do not occur.
  };

  // For a core whose results have at most this magnitude. If it `rounds`, it does the first rounding itself.
  ErrorBudget(const std::vector<Stage>& stages, int64_t channel_count, double reach, bool rounds);

  // Refuses if the core's error, in steps, is too large.
  void require_within(double error) const;

  std::vector<Channel> channels;
  double steps = 0;  // what the bound leaves for the core, beyond the rounding
  IntType type;
};

}  // namespace vtakit::accel
