// Gives data that is on the device in another packing, without the host.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/vta/partition/moves/locations.h"
#include "compiler/vta/partition/plan.h"

namespace vtakit::placement {

// An exact copy, with `inputs`' channels one after another. Its output is still to be set.
accel::Layer copy_layer(const Plan& plan, const std::vector<accel::ActivationId>& inputs);

// What it adds to the plan is exact, and is never fused. So results do not depend on which way it takes.
class Mover {
 public:
  Mover(const Graph& graph, const Config& config, Plan& plan) : graph_(graph), config_(config), plan_(plan) {}

  // The activation `source` holds the tensor at `locations`, and nothing else if that is a `packing`. The
  // result is a part of it if that can be, or else the output of copy layers, which are named after `node`.
  // There is none where the host does better.
  std::optional<accel::ActivationId> move(accel::ActivationId source, const Locations& locations,
                                          const std::optional<Packing>& packing, const Packing& wanted,
                                          int node);

  // Adds a layer that writes `output`. Refuses if the config cannot run it.
  PlannedLayer& add_copy(accel::Layer layer, accel::ActivationId output, int node);

 private:
  struct Moved {
    accel::ActivationId source;
    Route route;
    accel::ActivationId result;
  };

  std::optional<accel::ActivationId> scatter(accel::ActivationId source, const Packing& packing,
                                             const Packing& wanted, int node);
  accel::ActivationId gather(accel::ActivationId source, const Route& route, const accel::Activation& wanted,
                             int node);
  accel::Layer gather_channels(accel::Activation piece, const Route::Table& channels, int node);

  const Graph& graph_;
  const Config& config_;
  Plan& plan_;
  std::vector<Moved> moved_;
};

}  // namespace vtakit::placement
