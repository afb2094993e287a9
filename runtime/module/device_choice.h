// The devices "cpu" and "cuda", which run all of a model and leave the accelerator out.
#pragma once

#include <string_view>

#include "runtime/module/module.h"

namespace vtakit::runtime {

inline bool leaves_accelerator_out(std::string_view device) { return device == "cpu" || device == "cuda"; }

// How the module was compiled, if that rules the device out, as in "for the accelerator". Otherwise empty.
inline std::string_view mismatch(const Module& module, std::string_view device) {
  if (!leaves_accelerator_out(device)) return "";
  if (!module.accelerator.launches.empty()) return "for the accelerator";
  if (uses_gpu(module) == (device == "cuda")) return "";
  return device == "cuda" ? "for the CPU alone" : "for a GPU";
}

inline void require_match(const Module& module, std::string_view device) {
  const std::string_view compiled_for = mismatch(module, device);
  require(compiled_for.empty(), "the module was compiled {}, so it cannot run on {}", compiled_for, device);
}

}  // namespace vtakit::runtime
