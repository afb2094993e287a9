#include "runtime/cuda/gpu.h"

#include <array>

#include "runtime/module/kernel_abi.h"
#include "support/byte_reader.h"
#include "support/text.h"

namespace vtakit::runtime {

Gpu::Current::Current(const Gpu& gpu) : driver_(*gpu.driver_) { driver_.push_context(gpu.context_.get()); }

Gpu::Current::~Current() {
  cuda::Context popped = nullptr;
  driver_.pop_context.unchecked(&popped);
}

Gpu::Gpu(const GpuCode& code) : code_(code) {
  try {
    open_device();
  } catch (const Error& error) {
    fail(
        "the module needs an NVIDIA GPU, but {}; to do without one, compile with --fallback cpu or run the "
        "model with --device cpu",
        error.what());
  }
  if (!code.kernels.empty()) load_code();
}

void Gpu::open_device() {
  driver_ = std::make_unique<cuda::Driver>();
  const cuda::Driver& driver = *driver_;
  cuda::Device device = 0;
  with_context("the CUDA driver finds none", [&] {
    driver.init(0);
    driver.device_get(&device, 0);
  });
  std::array<char, 256> name{};
  driver.device_name(name.data(), name.size() - 1, device);
  name_ = name.data();

  int major = 0;
  int minor = 0;
  driver.device_attribute(&major, cuda::kComputeCapabilityMajor, device);
  driver.device_attribute(&minor, cuda::kComputeCapabilityMinor, device);
  require(10 * major + minor >= kComputeCapability,
          "{} has compute capability {}.{}, and the code needs {}.{}", name_, major, minor,
          kComputeCapability / 10, kComputeCapability % 10);

  cuda::Context context = nullptr;
  driver.retain_context(&context, device);
  context_ = {context, [&driver, device](cuda::Context) { driver.release_context.unchecked(device); }};
}

// The driver compiles the PTX for this GPU, and keeps the result in a cache of its own.
void Gpu::load_code() {
  const Current driver(*this);
  const std::string ptx(as_text(code_.ptx));
  std::array<char, 4096> log{};
  std::array options{cuda::kJitErrorLog, cuda::kJitErrorLogBytes};
  // A number is passed in place of a pointer, not through one.
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes each option's value as a pointer
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  cuda::Module module = nullptr;
  try {
    driver->load_module(&module, ptx.c_str(), options.size(), options.data(), values.data());
  } catch (const Error& error) {
    fail("{} cannot load the module's PTX: {}\n{}", name_, error.what(), log.data());
  }
  module_ =
      own(module, [](const cuda::Driver& api, cuda::Module held) { api.unload_module.unchecked(held); });
  for (const GpuKernel& kernel : code_.kernels)
    driver->get_function(&functions_.emplace_back(), module, kernel.symbol.c_str());
}

int64_t Gpu::free_bytes() const {
  size_t free = 0;
  size_t total = 0;
  current()->memory_info(&free, &total);
  return static_cast<int64_t>(free);
}

GpuMemory Gpu::allocate(int64_t bytes) const {
  if (GpuMemory memory = try_allocate(bytes)) return memory;
  fail("{} has {} free, and the model needs {} more; free some, or compile with --fallback cpu", name_,
       format_bytes(free_bytes()), format_bytes(bytes));
}

GpuMemory Gpu::try_allocate(int64_t bytes) const {
  const Current driver(*this);
  cuda::Address address = 0;
  // The driver refuses a size of 0.
  const cuda::Result result = driver->allocate.unchecked(&address, std::max<int64_t>(bytes, 1));
  if (result == cuda::kOutOfMemory) return nullptr;
  driver->allocate.check(result);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives its addresses as integers
  return own(reinterpret_cast<std::byte*>(address),
             [](const cuda::Driver& api, std::byte* held) { api.free.unchecked(address_of(held)); });
}

}  // namespace vtakit::runtime
