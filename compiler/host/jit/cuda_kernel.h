// Runs one kernel on a GPU, as its schedule has bound it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/host/kernel/kernel.h"

namespace vtakit::codegen {

class CudaKernel {
 public:
  // Compiling takes no GPU. Fails if the schedule cannot be launched.
  explicit CudaKernel(kernel::Kernel kernel);
  ~CudaKernel();

  std::string ptx() const;
  // As CompiledKernel::run. It copies the inputs to the GPU, and the outputs back.
  std::vector<Tensor> run(std::span<const Tensor> inputs, std::span<const int64_t> sizes = {});

 private:
  struct Loaded;

  kernel::Kernel kernel_;
  std::unique_ptr<Loaded> loaded_;
};

}  // namespace vtakit::codegen
