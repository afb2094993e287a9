// Chooses a strategy for a layer, and lowers the layer with it.
#pragma once

#include <string_view>

#include "compiler/vta/ir/refusal.h"
#include "compiler/vta/lower/epilogue.h"

namespace vtakit::accel {

// A layer once its strategy is chosen: all that remains is to schedule it. It may refer to the layer's
// weights.
struct LayerPlan {
  std::string_view strategy;
  Stencil stencil;
  EpiloguePlan epilogue;
  ActivationId output = 0;

  int scratch_tiles() const { return std::max(stencil.maximum_on_alu() ? 1 : 0, epilogue.scratch_tiles()); }
};

// In order of preference.
std::vector<std::string> strategy_names();

// Why a config cannot run a GatheredMatMul, if it cannot.
std::optional<Reason> why_no_gathering(const Config& config, bool transposed);

// Into how many parts the `resample` strategy cuts an axis. Each pair of parts takes instructions of its own.
int64_t count_phases(const Resample::Line& line);

// Takes the strategy named `pinned`, or else the first that applies. Refuses if there is none.
LayerPlan plan_layer(const Config& config, const std::vector<Activation>& activations, const Layer& layer,
                     std::string_view pinned = {});

}  // namespace vtakit::accel
