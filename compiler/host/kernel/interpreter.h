// Runs a kernel without compiling it: for constant folding, and as the oracle of generated code.
#pragma once

#include <span>
#include <vector>

#include "compiler/host/kernel/kernel.h"
#include "support/tensor.h"

namespace vtakit::kernel {

// Returns the outputs. A failed check is an Error with its message, and so is any access out of bounds.
std::vector<Tensor> interpret(const Kernel& kernel, std::span<const Tensor> inputs,
                              std::span<const int64_t> sizes = {});

}  // namespace vtakit::kernel
