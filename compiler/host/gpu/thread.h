// Emits what a launch's threads do, as a function for LLVM's NVPTX back end.
#pragma once

#include "compiler/host/gpu/plan.h"
#include "compiler/host/llvm/ir.h"

namespace vtakit::codegen::gpu {

// Its parameters are runtime::GpuParameter's, then the inputs, outputs and sizes of `launch.thread`. Returns
// the messages of its checks, in the order of their statuses.
std::vector<std::string> emit_thread(const Ir& ir, const Launch& launch, const std::string& symbol);

}  // namespace vtakit::codegen::gpu
