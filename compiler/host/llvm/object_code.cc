#include "compiler/host/llvm/object_code.h"

#include "compiler/host/llvm/function.h"
#include "compiler/host/llvm/machine.h"

namespace vtakit::codegen {
namespace {

ObjectCode compile(std::span<const kernel::Kernel> kernels, const Target& target,
                   LLVMCodeGenFileType format) {
  const Machine machine(target);
  std::vector<EntryPoint> entries = emit_kernels(machine.ir(), kernels, target);
  return {machine.compile(format), std::move(entries)};
}

}  // namespace

ObjectCode compile_kernels(std::span<const kernel::Kernel> kernels, const Target& target) {
  return compile(kernels, target, LLVMObjectFile);
}

std::string assembly_of(std::span<const kernel::Kernel> kernels, const Target& target) {
  const Bytes text = compile(kernels, target, LLVMAssemblyFile).elf;
  return {reinterpret_cast<const char*>(text.data()), text.size()};
}

}  // namespace vtakit::codegen
