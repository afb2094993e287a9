// The threads and scratch memory that a running kernel may ask for.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "runtime/exec/thread_pool.h"
#include "runtime/module/kernel_abi.h"
#include "support/tensor.h"

namespace vtakit::runtime {

// Serves one kernel at a time.
class KernelServices : private KernelContext {
 public:
  // Where the pool is already busy, with other samples, a kernel's parallel loops run on the caller's thread.
  explicit KernelServices(ThreadPool& pool);

  // Returns the kernel's status.
  int32_t call(KernelFunction kernel, void* const* buffers, const int64_t* sizes);
  // Of the check that made the last call fail.
  std::span<const int64_t> failure_numbers() const { return failure_.numbers(); }

 private:
  static KernelServices& of(const KernelContext* context);
  void run_parallel(Body body, void* closure, int64_t count);
  void* take_scratch(int64_t bytes) noexcept;

  ThreadPool& pool_;
  std::mutex mutex_;
  // Grows to the most that any kernel has asked for, after which nothing is allocated any more.
  Tensor scratch_;
  std::vector<Tensor> overflow_;
  int64_t requested_bytes_ = 0;
  FailureNumbers failure_;
  std::atomic<bool> failure_taken_ = false;
};

}  // namespace vtakit::runtime
