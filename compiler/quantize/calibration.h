// Watches the float model run on the samples, and gives each activation its grid.
#pragma once

#include "compiler/quantize/correlations.h"
#include "compiler/quantize/plan.h"
#include "compiler/quantize/quantize.h"
#include "compiler/quantize/range.h"

namespace vtakit::quantize {

struct Calibration {
  std::map<ValueId, Grid> grids;  // For each of the plan's activations.
  // By the result of each product that has filters_of().
  std::map<ValueId, Correlations> correlations;
};

// Values that are no finite numbers are left out.
Calibration calibrate(const Graph& graph, const Plan& plan, const Dataset& samples, const Options& options);

}  // namespace vtakit::quantize
