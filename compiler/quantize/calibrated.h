// A float model with all that has been learnt about it for one plan. It can be written out at any widths.
#pragma once

#include <memory>

#include "compiler/quantize/calibration/calibration.h"
#include "compiler/quantize/quality/yardstick.h"
#include "compiler/quantize/weights.h"

namespace vtakit::quantize {

struct Calibrated {
  Plan plan;
  Graph graph;                   // After equalisation.
  Graph sized;                   // The same with the sizes of the samples.
  std::unique_ptr<Probe> probe;  // Of `sized`: the plan's activations and the yardstick's tensors.
  std::map<ValueId, Grids> grids;
  std::map<std::pair<ValueId, int>, RoundedFilters> filters;  // By the product's result, and the bits.
  Yardstick yardstick;
};

// `sized` is `graph` with the sizes of the samples.
Calibrated calibrate_for(Plan plan, Graph graph, const Graph& sized, Bench& bench);

}  // namespace vtakit::quantize
