// The buffer space that a schedule needs, and whether it is legal.
#pragma once

#include "compiler/vta/schedule/row_tiling.h"
#include "compiler/vta/schedule/schedule.h"
#include "compiler/vta/schedule/workload.h"

namespace vtakit::accel {

// Buffer elements that one slot of each kind takes.
struct SlotSizes {
  int64_t input = 0;
  int64_t weights = 0;
  int64_t sums = 0;
  int64_t scratch = 0;
  int64_t parameters = 0;
  int64_t residual_block = 0;  // one input block of the tile's residual
  int64_t residual_run = 1;    // the fewest such blocks in a chunk
  int64_t residual_weights = 0;
  int64_t micro_ops = 0;
  RowDemand rows;

  // The elements of `memory` that a schedule needs at the least.
  int64_t demand(Memory memory, const Schedule& schedule) const;
};

// The micro-ops that one LOAD can bring in.
inline int64_t max_micro_ops(const Config& config) {
  return std::min<int64_t>(config.depth(Memory::kUop), 65535);
}

SlotSizes slot_sizes(const Workload& workload, const Schedule& schedule);

// The slots that go into the space which a legal schedule leaves free.
struct ExtraSlots {
  int64_t parameter_slots = 1;
  int64_t residual_slots = 1;
  int64_t residual_blocks = 1;  // in a chunk
  bool residual_in_one_chunk = true;
};

ExtraSlots extra_slots(const Workload& workload, const Schedule& schedule, const SlotSizes& sizes);

bool is_legal(const Workload& workload, const Schedule& schedule, const SlotSizes& sizes);

// For any schedule that a user may write. Names the buffer and the sizes at fault.
std::optional<std::string> why_illegal(const Workload& workload, const Schedule& schedule);

// If this one is not legal, none is.
Schedule smallest_schedule(const Workload& workload);

}  // namespace vtakit::accel
