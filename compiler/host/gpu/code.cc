#include "compiler/host/gpu/code.h"

#include <map>

#include "compiler/host/gpu/thread.h"
#include "compiler/host/llvm/function.h"
#include "compiler/host/llvm/machine.h"

namespace vtakit::codegen::gpu {
namespace {

// Emits each distinct kernel and each distinct launch once.
class Emitter {
 public:
  explicit Emitter(const Ir& host) : host_(host) {}

  EntryPoint add(const kernel::Kernel& kernel) {
    const auto [found, is_new] = launchers_.try_emplace(to_anonymous_string(kernel));
    EntryPoint& entry = found->second;
    if (!is_new) return entry;
    const Plan plan = plan_launches(kernel);
    std::map<std::string, LaunchCall> calls;
    for (const Launch& launch : plan.launches) {
      std::vector<kernel::Buffer> buffers = launch.thread.inputs;
      buffers.insert(buffers.end(), launch.thread.outputs.begin(), launch.thread.outputs.end());
      calls[launch.thread.name] = {add(launch), launch.grid, std::move(buffers), launch.thread.sizes};
    }
    entry.symbol = fmt::format("launcher{}", launchers_.size() - 1);
    entry.failures = emit_launcher(host_, plan.host, calls, entry.symbol);
    return entry;
  }

  runtime::GpuCode finish() && { return {gpu_.compile(LLVMAssemblyFile), std::move(kernels_)}; }

 private:
  int add(const Launch& launch) {
    const auto [found, is_new] = positions_.try_emplace(to_anonymous_string(launch), kernels_.size());
    if (is_new) {
      const std::string symbol = fmt::format("gpu{}", kernels_.size());
      kernels_.push_back(
          {symbol, {launch.block.begin(), launch.block.end()}, emit_thread(gpu_.ir(), launch, symbol)});
    }
    return found->second;
  }

  const Ir& host_;
  Machine gpu_{gpu_target()};
  std::map<std::string, EntryPoint> launchers_;
  std::map<std::string, int> positions_;
  std::vector<runtime::GpuKernel> kernels_;
};

}  // namespace

MixedCode compile_kernels(std::span<const kernel::Kernel> for_cpu, std::span<const kernel::Kernel> for_gpu,
                          const Target& host) {
  const Machine machine(host);
  MixedCode code{.host = {.entries = emit_kernels(machine.ir(), for_cpu, host)}};
  if (!for_gpu.empty()) {
    Emitter emitter(machine.ir());
    for (const kernel::Kernel& kernel : for_gpu)
      code.host.entries.push_back(with_context(kernel.name, [&] { return emitter.add(kernel); }));
    code.gpu = std::move(emitter).finish();
  }
  code.host.elf = machine.compile(LLVMObjectFile);
  return code;
}

}  // namespace vtakit::codegen::gpu
