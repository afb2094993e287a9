// Splits a scheduled kernel into launches on a GPU, and the host's code around them.
//
// A nest of bound loops is a launch. Within it, a buffer that is local to a block's iteration lies in shared
// memory, unless each thread keeps to elements of its own, which are then its registers. A statement outside
// the loops that are bound to threads runs on the block's first thread. Barriers are derived from the buffers
// that these parts touch, so a schedule neither places nor forgets one.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "compiler/host/kernel/kernel.h"

namespace vtakit::codegen::gpu {

inline constexpr int kSharedAlignmentBytes = 16;

struct Launch {
  // What one thread does. Its sizes are all the variables that the host passes, its inputs are only read, and
  // its temporaries are the thread's own.
  kernel::Kernel thread;
  std::vector<kernel::Buffer> shared;
  // These three are for x, y and z.
  kernel::Exprs grid{1, 1, 1};
  std::array<int, 3> block{1, 1, 1};
  kernel::Exprs block_index;
  kernel::Exprs thread_index;
};

struct Plan {
  // It touches no element. An empty bound loop stands for each launch, and has the name of its `thread`.
  kernel::Kernel host;
  std::vector<Launch> launches;
};

// Fails, saying what to change, if the schedule cannot run on a GPU or exceeds CUDA's limits.
Plan plan_launches(kernel::Kernel kernel);

// Equal for launches that compile to the same code.
std::string to_anonymous_string(const Launch& launch);

}  // namespace vtakit::codegen::gpu
