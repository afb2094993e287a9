// Emits functions with the signature of runtime/module/kernel_abi.h.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "compiler/host/llvm/ir.h"
#include "compiler/host/llvm/object_code.h"

namespace vtakit::codegen {

// Lowers each kernel, and emits those that differ in more than their names.
std::vector<EntryPoint> emit_kernels(const Ir& ir, std::span<const kernel::Kernel> kernels,
                                     const Target& target);

// A call of KernelContext::launch.
struct LaunchCall {
  int kernel;
  kernel::Exprs grid;
  std::vector<kernel::Buffer> buffers;  // Its arguments are these, then the variables.
  kernel::Exprs variables;
};

// The host's side of a kernel whose buffers are all on the GPU. Its bound loops stand for the launches of
// their names. Returns the messages of its checks, in the order of their statuses.
std::vector<std::string> emit_launcher(const Ir& ir, const kernel::Kernel& kernel,
                                       const std::map<std::string, LaunchCall>& launches,
                                       const std::string& symbol);

}  // namespace vtakit::codegen
