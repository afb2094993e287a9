// Maps a model's kernels to a GPU's blocks and threads.
#pragma once

#include <string>
#include <vector>

#include "compiler/host/cpu/cpu_schedule.h"

namespace vtakit::codegen::gpu {

// Why a kernel that has no schedule yet is not for a GPU. Empty if it is.
std::string why_not_on_gpu(const kernel::Kernel& kernel);

// Sets the call's kernel and strategy. If the result is past CUDA's limits, leaves the call as it was and
// says why.
std::string schedule_for_gpu(Call& call, const std::vector<Value>& values);

}  // namespace vtakit::codegen::gpu
