#include "runtime/cuda/gpu_stream.h"

#include <bit>
#include <utility>

#include "support/integers.h"
#include "support/placeholders.h"

namespace vtakit::runtime {
namespace {

constexpr int64_t kGpuAlignmentBytes = 256;

// Four sizes to each doubling: a tensor whose size varies from run to run finds a spare block, and wastes at
// most a fifth of it.
int64_t size_class(int64_t bytes) {
  return round_up(std::max(bytes, kGpuAlignmentBytes),
                  std::max<int64_t>(std::bit_floor<uint64_t>(bytes) / 4, kGpuAlignmentBytes));
}

}  // namespace

GpuStream::GpuStream(const Gpu& gpu)
    : KernelContext{
          .allocate = [](const KernelContext* context,
                         int64_t bytes) { return of(context).take_scratch(bytes); },
          .launch = [](const KernelContext* context, int32_t kernel, const int64_t* grid,
                       const int64_t* arguments, int32_t count) -> int32_t {
            GpuStream& self = of(context);
            return self.succeeds([&] { self.queue_launch(kernel, grid, std::span(arguments, count)); });
          }},
      gpu_(gpu),
      halted_(gpu.allocate(sizeof(int32_t))) {
  const Gpu::Current driver(gpu);
  cuda::Stream stream = nullptr;
  driver->create_stream(&stream, cuda::kStreamNonBlocking);
  stream_ =
      gpu.own(stream, [](const cuda::Driver& api, cuda::Stream held) { api.destroy_stream.unchecked(held); });
  void* report = nullptr;
  driver->allocate_host(&report, sizeof(GpuReport), cuda::kHostMemoryMapped);
  report_ = gpu.own(new (report) GpuReport,
                    [](const cuda::Driver& api, GpuReport* held) { api.free_host.unchecked(held); });
  driver->map_host(&report_on_gpu_, report, 0);
  driver->fill(address_of(halted_.get()), 0, sizeof(int32_t), stream);
}

// Freeing memory need not wait for the work that uses it.
GpuStream::~GpuStream() {
  succeeds([&] { gpu_.current()->synchronize(stream_.get()); });
}

GpuMemory GpuStream::allocate(int64_t bytes) {
  bytes = size_class(bytes);
  const auto spare = spare_.find(bytes);
  GpuMemory block = spare != spare_.end() ? spare_.extract(spare).mapped() : gpu_.try_allocate(bytes);
  if (block == nullptr) {
    finish();
    spare_.clear();
    block = gpu_.allocate(bytes);
  }
  return {block.get(), [this, bytes, block](std::byte*) { spare_.emplace(bytes, block); }};
}

void GpuStream::upload(std::byte* to, const std::byte* from, int64_t bytes) {
  if (bytes > 0) gpu_.current()->copy_to_device(address_of(to), from, bytes, stream_.get());
  finish();
}

void GpuStream::download(std::byte* to, const std::byte* from, int64_t bytes) {
  if (bytes > 0) gpu_.current()->copy_to_host(to, address_of(from), bytes, stream_.get());
  finish();
}

void GpuStream::copy(std::byte* to, const std::byte* from, int64_t bytes) {
  if (bytes > 0) gpu_.current()->copy_on_device(address_of(to), address_of(from), bytes, stream_.get());
}

int32_t GpuStream::call(KernelFunction kernel, void* const* buffers, const int64_t* sizes,
                        std::string_view name) {
  name_ = name;
  host_failure_.count = 0;
  const int32_t status = kernel(buffers, sizes, this);
  scratch_.clear();
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  return status;
}

void GpuStream::finish() {
  const Gpu::Current driver(gpu_);
  driver->synchronize(stream_.get());
  if (report_->status == 0) return checked_launches_.clear();

  const GpuReport report = std::exchange(*report_, {});
  const auto [name, kernel] = std::exchange(checked_launches_, {}).at(report.tag);
  driver->fill(address_of(halted_.get()), 0, sizeof(int32_t), stream_.get());
  const std::string& message = gpu_.code().kernels[kernel].failures.at(report.status - 1);
  throw GpuCheckFailure(fmt::format("{}: {}", name, fill_placeholders(message, report.failure.numbers())));
}

void GpuStream::reset() {
  try {
    finish();
  } catch (const GpuCheckFailure&) {  // NOLINT(bugprone-empty-catch)
    // Its run has ended already, with another error.
  }
}

GpuStream& GpuStream::of(const KernelContext* context) {
  return const_cast<GpuStream&>(static_cast<const GpuStream&>(*context));
}

void* GpuStream::take_scratch(int64_t bytes) {
  if (bytes == kAskForFailureNumbers) return &host_failure_;
  if (bytes < 0 || bytes > PTRDIFF_MAX / 2) return nullptr;
  return succeeds([&] { scratch_.push_back(allocate(bytes)); }) ? scratch_.back().get() : nullptr;
}

void GpuStream::queue_launch(int kernel, const int64_t* grid, std::span<const int64_t> arguments) {
  if (grid[0] <= 0 || grid[1] <= 0 || grid[2] <= 0) return;
  for (int axis = 0; axis < 3; ++axis) {
    require(grid[axis] <= kMaxGrid[axis], "blockIdx.{} would count to {}, past CUDA's limit of {}",
            "xyz"[axis], grid[axis], kMaxGrid[axis]);
  }
  const GpuKernel& description = gpu_.code().kernels.at(kernel);
  std::array<uint64_t, kFirstGpuArgument> leading{};
  leading[kHalted] = address_of(halted_.get());
  leading[kReport] = report_on_gpu_;
  leading[kTag] = checked_launches_.size();
  if (!description.failures.empty()) checked_launches_.push_back({name_, kernel});

  std::vector<void*> parameters;
  for (uint64_t& value : leading) parameters.push_back(&value);
  for (const int64_t& value : arguments) parameters.push_back(const_cast<int64_t*>(&value));
  const std::vector<int>& block = description.block;
  gpu_.current()->launch(gpu_.function(kernel), grid[0], grid[1], grid[2], block[0], block[1], block[2], 0,
                         stream_.get(), parameters.data(), nullptr);
}

template <typename Work>
bool GpuStream::succeeds(const Work& work) noexcept {
  try {
    work();
    return true;
  } catch (...) {
    error_ = std::current_exception();
    return false;
  }
}

GpuConstants::GpuConstants(const Gpu& gpu, const Module& module) {
  int64_t total_bytes = 0;
  for (const Function& function : module.functions) {
    for (const Slot& slot : function.slots) {
      if (slot.on_gpu && slot.storage == Storage::kConstant &&
          offsets_.emplace(slot.location, total_bytes).second)
        total_bytes += round_up(std::ssize(module.constants[slot.location].bytes()), kGpuAlignmentBytes);
    }
  }
  memory_ = gpu.allocate(total_bytes);
  GpuStream stream(gpu);
  for (const auto& [constant, offset] : offsets_) {
    const std::span<const std::byte> bytes = module.constants[constant].bytes();
    stream.upload(memory_.get() + offset, bytes.data(), std::ssize(bytes));
  }
}

}  // namespace vtakit::runtime
