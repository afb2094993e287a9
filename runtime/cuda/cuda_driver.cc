#include "runtime/cuda/cuda_driver.h"

#include <dlfcn.h>

#include "support/environment.h"
#include "support/error.h"

namespace vtakit::runtime::cuda {

#ifdef VTAKIT_STATIC_RUNTIME
Driver::Driver() : library_((fail("a static build cannot load the CUDA driver"), nullptr)) {}
void* Driver::find(const char*) const { return library_; }
#else
namespace {

// The driver installs libcuda.so.1. A plain libcuda.so may be the toolkit's stub.
void* open_library() {
  void* library = ::dlopen(variable_or(kDriverVariable, "libcuda.so.1").c_str(), RTLD_NOW);
  if (library == nullptr) fail("there is no CUDA driver ({})", ::dlerror());
  return library;
}

}  // namespace

Driver::Driver() : library_(open_library()) {}

void* Driver::find(const char* symbol) const {
  void* function = ::dlsym(library_, symbol);
  require(function != nullptr, "the CUDA driver lacks {}; one for CUDA 11 or later has it", symbol);
  return function;
}
#endif

void Driver::check(const char* symbol, Result result) const {
  if (result == kSuccess) return;
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (error_name.unchecked(result, &name) != kSuccess || error_string.unchecked(result, &meaning) != kSuccess)
    fail("{} failed with CUDA error {}", symbol, result);
  fail("{} failed with {}: {}", symbol, name, meaning);
}

}  // namespace vtakit::runtime::cuda
