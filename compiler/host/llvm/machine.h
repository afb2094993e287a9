// Takes one module of LLVM IR to a target's code.
#pragma once

#include <llvm-c/TargetMachine.h>

#include <memory>

#include "compiler/host/llvm/ir.h"
#include "support/files.h"

namespace vtakit::codegen {

class Machine {
 public:
  explicit Machine(const Target& target);

  // Empty at first.
  const Ir& ir() const { return ir_; }
  // Verifies and optimises what has been emitted, and gives its code. A GPU's assembly is PTX.
  Bytes compile(LLVMCodeGenFileType format) const;

 private:
  void tune() const;
  void optimise() const;

  Target target_;
  std::shared_ptr<LLVMOpaqueTargetMachine> machine_;
  Ir ir_;
};

}  // namespace vtakit::codegen
