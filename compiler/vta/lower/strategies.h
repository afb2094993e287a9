// Chooses a strategy for a layer, and lowers the layer with it.
#pragma once

#include <string_view>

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

// Takes the strategy named `pinned`, or else the first that applies. Refuses if there is none.
LayerPlan plan_layer(const Config& config, const std::vector<Activation>& activations, const Layer& layer,
                     std::string_view pinned = {});

}  // namespace vtakit::accel
