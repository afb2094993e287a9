// Runs one kernel as machine code, in this process.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "compiler/host/kernel/kernel.h"
#include "compiler/host/llvm/target.h"

namespace vtakit::codegen {

class CompiledKernel {
 public:
  // This processor must be able to run `target`'s code.
  explicit CompiledKernel(kernel::Kernel kernel, int threads = 1, const Target& target = find_target("host"));
  ~CompiledKernel();

  // As kernel::interpret, except that nothing checks the kernel's own indices. One call at a time.
  std::vector<Tensor> run(std::span<const Tensor> inputs, std::span<const int64_t> sizes = {});

 private:
  struct Loaded;

  kernel::Kernel kernel_;
  std::unique_ptr<Loaded> loaded_;
};

}  // namespace vtakit::codegen
