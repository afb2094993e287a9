// Applies a schedule to a layer, which gives its tile program.
#pragma once

#include "compiler/vta/schedule/schedule.h"
#include "compiler/vta/schedule/tile_program.h"

namespace vtakit::accel {

// Where a layer left off in a buffer. The next starts after that, so that it can load while the other still
// computes.
struct BufferCursor {
  int64_t end = 0;        // of all that the layer used
  int64_t last_slot = 0;  // the end of the slot that it used last

  // Where the next layer's elements begin.
  int64_t base_for(int64_t elements, int64_t depth) const {
    return end + elements <= depth ? end : last_slot + elements <= depth ? last_slot : 0;
  }
};

struct BufferCursors {
  BufferCursor inputs;
  BufferCursor weights;
  BufferCursor sums;
  int64_t scales = 0;
};

// The schedule must be legal. Moves the cursors on.
TileProgram tile_layer(const Workload& workload, const Schedule& schedule, BufferCursors& cursors);

// As the first layer of a launch.
TileProgram tile_layer(const Workload& workload, const Schedule& schedule);

}  // namespace vtakit::accel
