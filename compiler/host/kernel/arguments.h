// Matches tensors to a kernel's parameters.
#pragma once

#include <span>
#include <vector>

#include "compiler/host/kernel/kernel.h"

namespace vtakit::kernel {

// The inputs, checked and under the shapes that the kernel gives them, then new tensors for its outputs.
std::vector<Tensor> make_arguments(const Kernel& kernel, std::span<const Tensor> inputs,
                                   std::span<const int64_t> sizes);

}  // namespace vtakit::kernel
