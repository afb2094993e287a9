#include "compiler/host/jit/compiled_kernel.h"

#include "compiler/host/kernel/arguments.h"
#include "compiler/host/llvm/object_code.h"
#include "runtime/exec/kernel_services.h"
#include "runtime/loader/native_code.h"
#include "support/placeholders.h"

namespace vtakit::codegen {

struct CompiledKernel::Loaded {
  Loaded(const ObjectCode& object, int threads)
      : code(object.elf), entry(object.entries.front()), pool(threads), services(pool) {}

  runtime::NativeCode code;
  EntryPoint entry;
  runtime::ThreadPool pool;
  runtime::KernelServices services;
};

CompiledKernel::CompiledKernel(kernel::Kernel kernel, int threads, const Target& target)
    : kernel_(std::move(kernel)),
      loaded_(std::make_unique<Loaded>(compile_kernels({&kernel_, 1}, target), threads)) {}

CompiledKernel::~CompiledKernel() = default;

std::vector<Tensor> CompiledKernel::run(std::span<const Tensor> inputs, std::span<const int64_t> sizes) {
  std::vector<Tensor> arguments = make_arguments(kernel_, inputs, sizes);
  std::vector<void*> buffers;
  for (Tensor& argument : arguments) buffers.push_back(argument.bytes().data());
  const int32_t status =
      loaded_->services.call(loaded_->code.function(loaded_->entry.symbol), buffers.data(), sizes.data());
  require(status >= 0, "kernel '{}' could not get memory for its temporaries", kernel_.name);
  if (status > 0)
    fail("{}",
         fill_placeholders(loaded_->entry.failures.at(status - 1), loaded_->services.failure_numbers()));
  return {arguments.begin() + std::ssize(inputs), arguments.end()};
}

}  // namespace vtakit::codegen
