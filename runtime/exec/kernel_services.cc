#include "runtime/exec/kernel_services.h"

#include <algorithm>

#include "support/integers.h"

namespace vtakit::runtime {
namespace {

constexpr int64_t kAlignmentBytes = 64;

}  // namespace

KernelServices::KernelServices(ThreadPool& pool)
    : KernelContext{.parallel_for = [](const KernelContext* context, Body body, void* closure,
                                       int64_t count) { of(context).run_parallel(body, closure, count); },
                    .allocate = [](const KernelContext* context,
                                   int64_t bytes) { return of(context).take_scratch(bytes); }},
      pool_(pool) {}

int32_t KernelServices::call(KernelFunction kernel, void* const* buffers, const int64_t* sizes) {
  requested_bytes_ = 0;
  failure_.count = 0;
  failure_taken_.store(false, std::memory_order_relaxed);
  const int32_t status = kernel(buffers, sizes, this);
  if (!overflow_.empty()) {
    overflow_.clear();
    scratch_ = Tensor(DType::kUint64, {requested_bytes_ / 8});
  }
  return status;
}

KernelServices& KernelServices::of(const KernelContext* context) {
  return const_cast<KernelServices&>(static_cast<const KernelServices&>(*context));
}

void KernelServices::run_parallel(Body body, void* closure, int64_t count) {
  const int64_t ranges = std::min<int64_t>(count, pool_.idle() ? pool_.size() : 1);
  if (ranges == 1) return body(closure, 0, count);
  pool_.for_each(ranges, pool_.size(), [&](int64_t range, int) {
    body(closure, count * range / ranges, count * (range + 1) / ranges);
  });
}

// Exceptions cannot pass through generated code.
void* KernelServices::take_scratch(int64_t bytes) noexcept {
  if (bytes == kAskForFailureNumbers) return failure_taken_.exchange(true) ? nullptr : &failure_;
  if (bytes < 0 || bytes > PTRDIFF_MAX / 2) return nullptr;
  bytes = round_up(std::max<int64_t>(bytes, 1), kAlignmentBytes);
  const std::scoped_lock lock(mutex_);
  try {
    const bool fits = requested_bytes_ + bytes <= std::ssize(scratch_.bytes());
    std::byte* memory = fits ? scratch_.bytes().data() + requested_bytes_
                             : overflow_.emplace_back(DType::kUint64, Shape{bytes / 8}).bytes().data();
    requested_bytes_ += bytes;
    return memory;
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace vtakit::runtime
