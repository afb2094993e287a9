// Applies a schedule to a layer, which gives its tile program.
#pragma once

#include "compiler/vta/schedule/schedule.h"
#include "compiler/vta/schedule/tile_program.h"

namespace vtakit::accel {

// Where a layer left off in each buffer. The next starts after that, so that it can load while the other
// still computes.
struct BufferCursors {
  int64_t inputs = 0;
  int64_t weights = 0;
  int64_t sums = 0;
  int64_t scales = 0;
};

// The schedule must be legal. Moves the cursors on.
TileProgram tile_layer(const Workload& workload, const Schedule& schedule, BufferCursors& cursors);

// As the first layer of a launch.
TileProgram tile_layer(const Workload& workload, const Schedule& schedule);

}  // namespace vtakit::accel
