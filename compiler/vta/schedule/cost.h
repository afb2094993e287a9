// A closed-form estimate of a schedule's cycles, far quicker than making its tile program. It only has to
// rank schedules well enough to pick a few for the timing model; tests/accel/cost_test.cc holds it to that.
#pragma once

#include "compiler/vta/schedule/buffers.h"

namespace vtakit::accel {

struct Cost {
  double cycles = 0;
  double bus_cycles = 0;  // reads and writes together
  double instructions = 0;
  double partial_sums = 0;  // times that an instruction takes up an ACC row and adds to it
};

// How many distinct chunks go by before the first is wanted again, or 1 if it never is. That many slots keep
// them resident.
struct Reuse {
  int64_t inputs = 1;
  int64_t weights = 1;
};

Reuse reuse_distances(const Workload& workload, const Schedule& schedule);

Cost estimate_cost(const Workload& workload, const Schedule& schedule, const SlotSizes& sizes);

}  // namespace vtakit::accel
