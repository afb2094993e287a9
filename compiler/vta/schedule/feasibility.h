// Whether a layer can run on a config: the question that placement asks of the back end.
#pragma once

#include <optional>
#include <vector>

#include "compiler/vta/ir/layer.h"
#include "compiler/vta/ir/refusal.h"
#include "compiler/vta/schedule/schedule.h"
#include "hardware/config/config.h"

namespace vtakit::accel {

class Workload;

// Lowers the layer with the choice's strategy, if it has one. Refuses unless some schedule is legal, and the
// choice's own if it has one.
Workload feasible_workload(const Config& config, const std::vector<Activation>& activations,
                           const Layer& layer, const LayerChoice& choice);

// Why no strategy can run this layer on this config within the arithmetic contract, or nothing if one can.
// With a choice, why its strategy or its schedule cannot. It is cheap enough to ask for each fusion that is
// tried.
std::optional<Reason> why_unsupported(const Config& config, const std::vector<Activation>& activations,
                                      const Layer& layer, const LayerChoice* choice = nullptr);

}  // namespace vtakit::accel
