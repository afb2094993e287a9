// Compiles a module's kernels, of which some run on the GPU. That takes neither a GPU nor CUDA.
#pragma once

#include <span>

#include "compiler/host/llvm/object_code.h"
#include "runtime/module/module.h"

namespace vtakit::codegen::gpu {

struct MixedCode {
  ObjectCode host;  // Its entries are the CPU's kernels, then the functions that launch the GPU's.
  runtime::GpuCode gpu;
};

// Without kernels for the GPU, `host` is what codegen::compile_kernels gives.
MixedCode compile_kernels(std::span<const kernel::Kernel> for_cpu, std::span<const kernel::Kernel> for_gpu,
                          const Target& host);

}  // namespace vtakit::codegen::gpu
