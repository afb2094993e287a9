// The parts of plan_launches that work within one block.
//
// They see its body as *phases*: bound loops of one iteration, each of which holds what one thread does.
// Around the phases stand only loops and branches that all of the block's threads take alike.
#pragma once

#include "compiler/host/gpu/plan.h"

namespace vtakit::codegen::gpu {

bool is_bound(const kernel::Stmt& stmt);
bool holds_bound_loop(const kernel::Stmt& stmt);
// Those that `body` stores to or loads from, each once.
std::vector<kernel::Buffer> buffers_in(const kernel::Body& body);

// Turns a nest into a launch of phases. The parameters of its `thread` are left for the caller to fill.
Launch make_phases(kernel::Body body);

// Moves each shared buffer of which every thread has its own part into the threads.
void privatise_shared_buffers(Launch& launch);

// Puts a barrier between two phases wherever one writes a buffer that the other touches, threads' own aside.
void insert_barriers(Launch& launch);

}  // namespace vtakit::codegen::gpu
