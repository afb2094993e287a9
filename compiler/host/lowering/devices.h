// Shares a module's tasks between the CPU and a GPU, and copies the values that pass between them.
#pragma once

#include <set>
#include <string>

#include "compiler/host/lowering/tasks.h"

namespace vtakit::lowering {

// Where a function is handed its arguments, and leaves its results.
enum class Convention : uint8_t {
  kModel,     // On the host.
  kBranch,    // On the GPU.
  kLoopBody,  // On the GPU, but for the iteration and the condition, which the host needs.
};

// One for each list.
std::vector<Convention> conventions_of(const std::vector<TaskList>& lists);

// Sends each kernel to the GPU, or notes why not. A shape function goes there only if it reads much data, as
// NonZero's does.
void choose_devices(TaskList& list, Convention convention, const std::set<std::string>& pinned_to_cpu);

// A kernel that turns out not to fit the GPU goes back to the CPU.
void schedule_gpu_kernels(TaskList& list);

// Puts each value on the device that writes it. It is copied once, just before the other device first reads
// it. A constant is not copied: it gets a twin.
void insert_copies(TaskList& list, Convention convention);

}  // namespace vtakit::lowering
