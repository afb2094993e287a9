// A GPU with a module's kernels loaded. Threads may share one.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/cuda/cuda_driver.h"
#include "runtime/module/module.h"

namespace vtakit::runtime {

// Its pointer is an address on the GPU, which the host must not follow.
using GpuMemory = std::shared_ptr<std::byte>;

inline cuda::Address address_of(const std::byte* on_gpu) { return reinterpret_cast<uintptr_t>(on_gpu); }

class Gpu {
 public:
  // Makes the GPU's context this thread's for a while, as most of the driver's calls need. A program that
  // uses CUDA itself finds its own context as it left it.
  class Current {
   public:
    explicit Current(const Gpu& gpu);
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current();

    const cuda::Driver* operator->() const { return &driver_; }

   private:
    const cuda::Driver& driver_;
  };

  // Takes the first GPU that CUDA_VISIBLE_DEVICES leaves. Without a driver or a fit GPU, fails and says how
  // to do without. `code` must outlive this.
  explicit Gpu(const GpuCode& code);

  const GpuCode& code() const { return code_; }
  const std::string& name() const { return name_; }
  cuda::Function function(int kernel) const { return functions_.at(kernel); }
  int64_t free_bytes() const;

  // For one call of the driver: gpu.current()->synchronize(stream).
  Current current() const { return Current(*this); }

  // No stream may be using the memory when it is let go. Where there is no room, the first fails and the
  // second gives null.
  GpuMemory allocate(int64_t bytes) const;
  GpuMemory try_allocate(int64_t bytes) const;

  // Owns what the driver handed out, and gives it back through `release`. It must not outlive this.
  template <typename T, typename Release>
  std::shared_ptr<T> own(T* handle, Release release) const {
    return {handle, [this, release](T* held) {
              cuda::Context popped = nullptr;
              if (driver_->push_context.unchecked(context_.get()) != cuda::kSuccess) return;
              release(*driver_, held);
              driver_->pop_context.unchecked(&popped);
            }};
  }

 private:
  void open_device();
  void load_code();

  const GpuCode& code_;
  std::unique_ptr<cuda::Driver> driver_;
  std::string name_;
  std::shared_ptr<cuda::OpaqueContext> context_;
  std::shared_ptr<cuda::OpaqueModule> module_;
  std::vector<cuda::Function> functions_;
};

}  // namespace vtakit::runtime
