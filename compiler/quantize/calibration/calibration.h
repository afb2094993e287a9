// Watches the float model run on the samples, and gives each activation its grids.
#pragma once

#include "compiler/quantize/calibration/correlations.h"
#include "compiler/quantize/calibration/range.h"
#include "compiler/quantize/plan.h"
#include "compiler/quantize/probe.h"
#include "compiler/quantize/quality/judged_tensors.h"
#include "compiler/quantize/quality/variation.h"

namespace vtakit::quantize {

struct Grids {
  Grid narrow;  // 8 bits
  Grid wide;    // 16 bits
};

struct Calibration {
  std::map<ValueId, Grids> grids;                // For each of the plan's activations.
  std::map<ValueId, Correlations> correlations;  // By the result of each product that has filters_of().
  std::vector<Variation> variations;             // For each judged tensor.
};

// `probe` watches the plan's activations and the judged tensors. Fails if a sample spoils one of the latter
// with NaN. Elsewhere, what is no finite number is left out. Joins the plan's joinable grids where their
// ranges are alike.
Calibration calibrate(const Graph& graph, Plan& plan, std::span<const JudgedTensor> judged, Probe& probe,
                      Bench& bench);

}  // namespace vtakit::quantize
