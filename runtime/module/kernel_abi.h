// The contract between generated kernels and the runtime. Stored modules depend on it: it may only grow.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace vtakit::runtime {

struct KernelContext {
  using Body = void (*)(void* closure, int64_t begin, int64_t end);

  // Calls `body` on disjoint ranges that cover [0, count), perhaps on several threads, and waits for them.
  void (*parallel_for)(const KernelContext* context, Body body, void* closure, int64_t count);
  // Memory aligned to 64 bytes that lasts until the kernel returns, or null. Any thread may call this.
  // For a GPU's kernel, the memory is on the GPU.
  void* (*allocate)(const KernelContext* context, int64_t bytes);
  // For a GPU's kernel alone: queues GpuCode::kernels[kernel] on a grid of three sizes. Returns 0 if it
  // cannot.
  int32_t (*launch)(const KernelContext* context, int32_t kernel, const int64_t* grid,
                    const int64_t* arguments, int32_t count);
};

// `buffers` are the inputs, then the outputs. `sizes` are those of their sizes that are known only at run
// time, in the same order. Returns 0, kKernelOutOfMemory, or k + 1 for the kth of the kernel's failures.
using KernelFunction = int32_t (*)(void* const* buffers, const int64_t* sizes, const KernelContext* context);

inline constexpr int32_t kKernelOutOfMemory = -1;

// What goes in the placeholders of a failure's message.
struct FailureNumbers {
  static constexpr int64_t kCapacity = 32;

  int64_t count = 0;
  std::array<int64_t, kCapacity> values{};

  std::span<const int64_t> numbers() const { return std::span(values).first(count); }
};

// Asked for this many bytes, `allocate` gives the FailureNumbers to fill in, on the host. It gives null to
// all but the first thread that fails, and so does a runtime that knows of no such thing.
inline constexpr int64_t kAskForFailureNumbers = -1;

// A kernel on the GPU is a KernelFunction on the host, which works out grids and launches functions of the
// module's PTX. Those take these parameters and then the launch's arguments, all of 8 bytes.
enum GpuParameter : uint8_t {
  kHalted,  // An int32 on the GPU. A check that fails sets it, and launches do nothing while it is set.
  kReport,  // A GpuReport in mapped host memory, for the thread that sets it.
  kTag,     // Tells the runtime which launch that was.
  kFirstGpuArgument,
};

struct GpuReport {
  int64_t status = 0;  // k + 1 for the kth of the GpuKernel's failures.
  int64_t tag = 0;
  FailureNumbers failure;
};

// The PTX is for sm_75. These are its limits, and those of every later GPU.
inline constexpr int kComputeCapability = 75;
inline constexpr std::array<int64_t, 3> kMaxGrid{INT32_MAX, 65535, 65535};
inline constexpr std::array<int64_t, 3> kMaxBlock{1024, 1024, 64};
inline constexpr int64_t kMaxBlockThreads = 1024;
inline constexpr int64_t kMaxSharedBytes = 48 << 10;
inline constexpr int64_t kMaxGpuArguments = 4096 / 8 - kFirstGpuArgument;

}  // namespace vtakit::runtime
