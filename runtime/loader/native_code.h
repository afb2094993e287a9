// Loads a module's machine code. It needs no dynamic linker, so a static program can do it on any board
// image.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "runtime/module/kernel_abi.h"

namespace vtakit::runtime {

class NativeCode {
 public:
  // `elf` is a position-independent relocatable object for this processor, with no variables. It may call the
  // functions of imports.h.
  explicit NativeCode(std::span<const std::byte> elf);

  // Valid while this object is.
  KernelFunction function(const std::string& symbol) const;

 private:
  std::shared_ptr<std::byte> image_;
  std::map<std::string, KernelFunction> functions_;
};

}  // namespace vtakit::runtime
