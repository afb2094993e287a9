#include "compiler/vta/schedule/feasibility.h"

#include "compiler/vta/schedule/buffers.h"

namespace vtakit::accel {

Workload feasible_workload(const Config& config, const std::vector<Activation>& activations,
                           const Layer& layer, const LayerChoice& choice) {
  Workload workload(config, plan_layer(config, activations, layer, choice.strategy));
  if (const auto problem = why_illegal(workload, smallest_schedule(workload)))
    refuse("even its smallest tile is too large: {}", *problem);
  if (const auto problem = choice.schedule ? why_illegal(workload, *choice.schedule) : std::nullopt)
    refuse("illegal schedule: {}", *problem);
  return workload;
}

std::optional<Reason> why_unsupported(const Config& config, const std::vector<Activation>& activations,
                                      const Layer& layer, const LayerChoice* choice) {
  return refusal_of(
      [&] { feasible_workload(config, activations, layer, choice != nullptr ? *choice : LayerChoice{}); });
}

}  // namespace vtakit::accel
