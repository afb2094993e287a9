// The two functions through which TVM's vta.testing.simulator reads the counters. TVM's own simulator
// registers them, and its tests and benchmarks stop without them. They are registered as this library loads.
#pragma once

#include "hardware/isa/counters.h"

namespace vtakit::tvm {

// Whether the process had TVM's runtime when it loaded this library.
bool is_present();

// Adds a run's counters to those that vta.simulator.profiler_status gives.
void add_to_profile(const Counters& counters);

}  // namespace vtakit::tvm
