// One model compiled for one config: what reports and traces are made from.
#pragma once

#include <span>
#include <vector>

#include "compiler/vta/partition/placement.h"
#include "runtime/module/module.h"

namespace vtakit::explore {

struct Design {
  Config config;
  std::span<const std::byte> image;  // in the module or placement, which must outlive the design
  accel::Network network;
  std::vector<accel::Launch> launches;  // a module's lack their cycles, which timeline.h gives
  std::vector<placement::Row> rows;
};

// `config` may differ from the module's own in speed.
Design design_of(const runtime::Module& module, const Config& config);
Design design_of(const placement::Placement& placed, const Config& config);

}  // namespace vtakit::explore
