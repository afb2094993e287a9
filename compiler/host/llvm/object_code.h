// Compiles kernels to machine code.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/host/kernel/kernel.h"
#include "compiler/host/llvm/target.h"
#include "support/files.h"

namespace vtakit::codegen {

struct EntryPoint {
  std::string symbol;                 // Kernels that differ only in their names share one.
  std::vector<std::string> failures;  // The function returns k + 1 for the kth of these.
};

struct ObjectCode {
  Bytes elf;                        // A position-independent relocatable object.
  std::vector<EntryPoint> entries;  // One for each kernel.
};

// The same kernels and target give the same bytes. The runtime's kernel_abi.h says how to call the functions.
ObjectCode compile_kernels(std::span<const kernel::Kernel> kernels, const Target& target);

// The same code as assembly text.
std::string assembly_of(std::span<const kernel::Kernel> kernels, const Target& target);

}  // namespace vtakit::codegen
