#include "compiler/host/llvm/machine.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <mutex>

#include "support/text.h"

namespace vtakit::codegen {
namespace {

// Schedules have already tiled, unrolled and vectorised: what is left is to put locals in registers and tidy
// up.
constexpr const char* kPasses =
    "function(early-cse,sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm))";

template <auto kDispose>
struct Disposer {
  void operator()(auto* object) const { kDispose(object); }
};

// The instruction set is the baseline and the listed features, whatever else the processor tuned for has.
struct MachineName {
  const char* triple;
  const char* cpu;
  std::vector<std::string> features;
};

MachineName machine_name(const Target& target) {
  switch (target.architecture) {
    case Architecture::kAarch64: return {"aarch64-unknown-linux-gnu", "generic", {"+neon"}};
    case Architecture::kArmv7: return {"armv7a-unknown-linux-gnueabihf", "cortex-a9", {"+neon"}};
    case Architecture::kNvptx: return {"nvptx64-nvidia-cuda", "sm_75", {"+ptx64"}};
    default: return {"x86_64-unknown-linux-gnu", "x86-64", {}};
  }
}

void register_back_ends() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeARMTargetInfo();
  LLVMInitializeARMTarget();
  LLVMInitializeARMTargetMC();
  LLVMInitializeARMAsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

LLVMTargetMachineRef make_machine(const Target& target) {
  static std::once_flag registered;
  std::call_once(registered, register_back_ends);
  MachineName name = machine_name(target);
  for (const std::string& feature : target.features) name.features.push_back("+" + feature);
  LLVMTargetRef back_end = nullptr;
  char* error = nullptr;
  if (LLVMGetTargetFromTriple(name.triple, &back_end, &error) != 0)
    fail("LLVM cannot compile for {}: {}", name.triple, take_message(error));
  return LLVMCreateTargetMachine(back_end, name.triple, name.cpu, join(name.features, ",").c_str(),
                                 LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall);
}

}  // namespace

Machine::Machine(const Target& target)
    : target_(target), machine_(make_machine(target), LLVMDisposeTargetMachine), ir_(target) {
  const std::unique_ptr<LLVMOpaqueTargetData, Disposer<LLVMDisposeTargetData>> layout(
      LLVMCreateTargetDataLayout(machine_.get()));
  LLVMSetModuleDataLayout(ir_.module(), layout.get());
  LLVMSetTarget(ir_.module(), machine_name(target).triple);
}

Bytes Machine::compile(LLVMCodeGenFileType format) const {
  if (target_.architecture != Architecture::kNvptx) tune();
  optimise();
  char* error = nullptr;
  LLVMMemoryBufferRef buffer = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine_.get(), ir_.module(), format, &error, &buffer) != 0) {
    fail("LLVM could not emit code: {}", take_message(error));
  }
  const std::unique_ptr<LLVMOpaqueMemoryBuffer, Disposer<LLVMDisposeMemoryBuffer>> owner(buffer);
  const auto* start = reinterpret_cast<const std::byte*>(LLVMGetBufferStart(buffer));
  return {start, start + LLVMGetBufferSize(buffer)};
}

void Machine::tune() const {
  const std::string vector_bits = std::to_string(8 * target_.vector_bytes);
  for (IrValue function = LLVMGetFirstFunction(ir_.module()); function != nullptr;
       function = LLVMGetNextFunction(function)) {
    if (LLVMIsDeclaration(function) != 0) continue;
    ir_.set_attribute(function, "tune-cpu", target_.cpu);
    ir_.set_attribute(function, "prefer-vector-width", vector_bits);
    ir_.set_attribute(function, "min-legal-vector-width", vector_bits);
    ir_.set_attribute(function, "no-builtins", "");
  }
}

void Machine::optimise() const {
  char* message = nullptr;
  const bool broken = LLVMVerifyModule(ir_.module(), LLVMReturnStatusAction, &message) != 0;
  require(!broken, "generated code is not valid: {}", take_message(message));
  const std::unique_ptr<LLVMOpaquePassBuilderOptions, Disposer<LLVMDisposePassBuilderOptions>> options(
      LLVMCreatePassBuilderOptions());
  if (LLVMErrorRef error = LLVMRunPasses(ir_.module(), kPasses, machine_.get(), options.get())) {
    const std::unique_ptr<char, Disposer<LLVMDisposeErrorMessage>> text(LLVMGetErrorMessage(error));
    fail("LLVM refused the pass pipeline: {}", text.get());
  }
}

}  // namespace vtakit::codegen
