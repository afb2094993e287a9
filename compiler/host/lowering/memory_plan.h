// Gives each static tensor of a function its place.
#pragma once

#include "runtime/module/function.h"

namespace vtakit::lowering {

// Sets the location of each slot with Storage::kArena, so that tensors whose lives do not meet share memory.
// A static view of the arena or of a constant then becomes a second slot at the same place, and loses its
// step.
void plan_memory(runtime::Function& function);

}  // namespace vtakit::lowering
