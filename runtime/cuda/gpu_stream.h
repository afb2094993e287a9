// One thread's queue of work on a GPU, and the memory that the work uses.
#pragma once

#include <exception>
#include <map>
#include <stdexcept>
#include <string_view>

#include "runtime/cuda/gpu.h"
#include "runtime/module/kernel_abi.h"

namespace vtakit::runtime {

// A check that failed in a launch. It comes to light some steps later, so it is no Error, which those steps
// would put their own names on. Its message names the right one.
class GpuCheckFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class GpuStream : private KernelContext {
 public:
  explicit GpuStream(const Gpu& gpu);
  GpuStream(const GpuStream&) = delete;
  GpuStream& operator=(const GpuStream&) = delete;
  ~GpuStream();

  // Once let go, it serves later work on this stream, which cannot overtake what still uses it. It must not
  // outlive the stream.
  GpuMemory allocate(int64_t bytes);

  // These two wait for the stream, so that the host may use its memory at once.
  void upload(std::byte* to, const std::byte* from, int64_t bytes);
  void download(std::byte* to, const std::byte* from, int64_t bytes);
  void copy(std::byte* to, const std::byte* from, int64_t bytes);

  // Runs the host's side of a kernel, which queues launches, and returns its status. `name` is for messages,
  // and must last until the stream has been waited for.
  int32_t call(KernelFunction kernel, void* const* buffers, const int64_t* sizes, std::string_view name);
  // Of the host's check that made the last call fail.
  std::span<const int64_t> failure_numbers() const { return host_failure_.numbers(); }

  // Waits for all that is queued, and throws if a check failed in it. The stream can then be used again.
  void finish();
  // The same, but forgets a failed check.
  void reset();

 private:
  struct CheckedLaunch {
    std::string_view name;
    int kernel;
  };

  static GpuStream& of(const KernelContext* context);
  void* take_scratch(int64_t bytes);
  void queue_launch(int kernel, const int64_t* grid, std::span<const int64_t> arguments);
  // Exceptions cannot pass through generated code, so one is kept until that has returned.
  template <typename Work>
  bool succeeds(const Work& work) noexcept;

  const Gpu& gpu_;
  std::shared_ptr<cuda::OpaqueStream> stream_;
  std::multimap<int64_t, GpuMemory> spare_;  // By size.
  GpuMemory halted_;
  std::shared_ptr<GpuReport> report_;
  cuda::Address report_on_gpu_ = 0;
  std::vector<CheckedLaunch> checked_launches_;  // Since the last wait. A launch's tag is its position.

  // Of the current call.
  std::string_view name_;
  std::vector<GpuMemory> scratch_;
  FailureNumbers host_failure_;
  std::exception_ptr error_;
};

// A module's constants that kernels on the GPU read, uploaded once.
class GpuConstants {
 public:
  GpuConstants(const Gpu& gpu, const Module& module);

  std::byte* data(int64_t constant) const { return memory_.get() + offsets_.at(constant); }

 private:
  std::map<int64_t, int64_t> offsets_;
  GpuMemory memory_;
};

}  // namespace vtakit::runtime
