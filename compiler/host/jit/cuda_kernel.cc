#include "compiler/host/jit/cuda_kernel.h"

#include <optional>

#include "compiler/host/gpu/code.h"
#include "compiler/host/kernel/arguments.h"
#include "runtime/cuda/gpu_stream.h"
#include "runtime/loader/native_code.h"
#include "support/byte_reader.h"
#include "support/placeholders.h"

namespace vtakit::codegen {

struct CudaKernel::Loaded {
  explicit Loaded(gpu::MixedCode compiled) : code(std::move(compiled)), launcher(code.host.elf) {}

  gpu::MixedCode code;
  runtime::NativeCode launcher;
  // From the first run on.
  std::optional<runtime::Gpu> gpu;
  std::optional<runtime::GpuStream> stream;
};

CudaKernel::CudaKernel(kernel::Kernel kernel)
    : kernel_(std::move(kernel)),
      loaded_(std::make_unique<Loaded>(gpu::compile_kernels({}, {&kernel_, 1}, find_target("host")))) {}

CudaKernel::~CudaKernel() = default;

std::string CudaKernel::ptx() const { return std::string(as_text(loaded_->code.gpu.ptx)); }

std::vector<Tensor> CudaKernel::run(std::span<const Tensor> inputs, std::span<const int64_t> sizes) {
  std::vector<Tensor> arguments = make_arguments(kernel_, inputs, sizes);
  if (!loaded_->gpu) loaded_->gpu.emplace(loaded_->code.gpu);
  runtime::GpuStream& stream = loaded_->stream ? *loaded_->stream : loaded_->stream.emplace(*loaded_->gpu);
  stream.reset();

  std::vector<runtime::GpuMemory> memory;
  std::vector<void*> buffers;
  for (size_t k = 0; k < arguments.size(); ++k) {
    const std::span<const std::byte> bytes = arguments[k].bytes();
    buffers.push_back(memory.emplace_back(stream.allocate(std::ssize(bytes))).get());
    if (k < inputs.size()) stream.upload(memory[k].get(), bytes.data(), std::ssize(bytes));
  }
  const EntryPoint& entry = loaded_->code.host.entries.front();
  try {
    const int32_t status =
        stream.call(loaded_->launcher.function(entry.symbol), buffers.data(), sizes.data(), kernel_.name);
    require(status >= 0, "kernel '{}' could not get memory for its temporaries", kernel_.name);
    if (status > 0) fail("{}", fill_placeholders(entry.failures.at(status - 1), stream.failure_numbers()));
    stream.finish();
  } catch (const runtime::GpuCheckFailure& failure) {
    fail("{}", failure.what());
  }
  for (size_t k = inputs.size(); k < arguments.size(); ++k)
    stream.download(arguments[k].bytes().data(), memory[k].get(), std::ssize(arguments[k].bytes()));
  return {arguments.begin() + std::ssize(inputs), arguments.end()};
}

}  // namespace vtakit::codegen
