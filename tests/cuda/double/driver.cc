// The driver's functions. Their rules and their error numbers are those of cuda.h's reference.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <functional>
#include <memory>
#include <mutex>
#include <numeric>
#include <utility>

#include "execution.h"
#include "support/error.h"

namespace vtakit::cuda_double {
namespace {

// NOLINTNEXTLINE(performance-enum-size): it stands for CUresult
enum Result : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kInvalidPtx = 218,
  kInvalidHandle = 400,
  kNotFound = 500,
  kIllegalAddress = 700,
  kUnknown = 999,
};

const std::map<int, const char*> kErrorNames{{kInvalidValue, "CUDA_ERROR_INVALID_VALUE"},
                                             {kOutOfMemory, "CUDA_ERROR_OUT_OF_MEMORY"},
                                             {kNotInitialized, "CUDA_ERROR_NOT_INITIALIZED"},
                                             {kNoDevice, "CUDA_ERROR_NO_DEVICE"},
                                             {kInvalidDevice, "CUDA_ERROR_INVALID_DEVICE"},
                                             {kInvalidContext, "CUDA_ERROR_INVALID_CONTEXT"},
                                             {kInvalidPtx, "CUDA_ERROR_INVALID_PTX"},
                                             {kInvalidHandle, "CUDA_ERROR_INVALID_HANDLE"},
                                             {kNotFound, "CUDA_ERROR_NOT_FOUND"},
                                             {kIllegalAddress, "CUDA_ERROR_ILLEGAL_ADDRESS"},
                                             {kUnknown, "CUDA_ERROR_UNKNOWN"}};

using Stream = std::vector<std::function<void()>>;

template <typename T>
using Handles = std::map<const void*, std::shared_ptr<T>>;

struct State {
  std::mutex mutex;
  bool initialised = false;
  int retained = 0;
  std::string fault;  // It ruins the context.
  Handles<Program> modules;
  Handles<Stream> streams;
  Handles<std::vector<std::byte>> host_memory;
  std::map<uint64_t, std::vector<std::byte>> memory;  // By address.
  std::vector<Region> regions;                        // What has been freed is empty.
  std::mt19937 dice;
} state;

thread_local int pushed_contexts = 0;
thread_local std::string last_complaint;

void demand(bool condition, Result result, std::string_view complaint) {
  if (condition) return;
  last_complaint = complaint;
  throw Result{result};
}

enum Needs : uint8_t { kNothing, kInit, kContext };

// For a call that gives something back.
Result release(Needs needs, const std::function<void()>& body) {
  const std::scoped_lock lock(state.mutex);
  try {
    demand(needs < kInit || state.initialised, kNotInitialized, "cuInit has not been called");
    demand(needs < kContext || (pushed_contexts > 0 && state.retained > 0), kInvalidContext,
           "no context is current");
    body();
    return kSuccess;
  } catch (const Result& result) {
    return result;
  } catch (const Error& error) {
    last_complaint = error.what();
    return kInvalidValue;
  }
}

Result call(Needs needs, const std::function<void()>& body) {
  return release(needs, [&] {
    demand(ledger().calls++ != settings().failing_call, kUnknown, "a planted failure");
    demand(needs < kContext || state.fault.empty(), kIllegalAddress, state.fault);
    body();
  });
}

template <typename T>
T* add(Handles<T>& handles, T value) {
  const auto owner = std::make_shared<T>(std::move(value));
  return (handles[owner.get()] = owner).get();
}

template <typename T>
T& find(Handles<T>& handles, const void* handle) {
  demand(handles.contains(handle), kInvalidHandle, "the handle is not open");
  return *handles[handle];
}

template <typename T>
Result close(Handles<T>& handles, const void* handle) {
  return release(kContext,
                 [&] { demand(handles.erase(handle) == 1, kInvalidHandle, "the handle is not open"); });
}

Result on_device(int device, const std::function<void()>& body) {
  return call(kInit, [&] {
    demand(device >= 0 && device < settings().devices, kInvalidDevice, "there is no such device");
    body();
  });
}

uint64_t map_region(Region region) {
  state.regions.push_back(region);
  return Address::of(Space::kGlobal, state.regions.size() - 1);
}

std::byte* on_gpu(uint64_t address, size_t bytes) {
  require(Address{address}.space() == Space::kGlobal, "{:#x} is not an address in the GPU's memory", address);
  return locate(state.regions, {address}, bytes);
}

void require_on_host(const void* pointer) {
  require(Address{reinterpret_cast<uintptr_t>(pointer)}.space() == Space::kGeneric, "{} is not the host's",
          pointer);
}

int64_t free_bytes() {
  int64_t bytes = settings().memory_bytes;
  for (const auto& [address, block] : state.memory) bytes -= std::ssize(block);
  return bytes;
}

void check_limits(const Entry& entry, const LaunchRecord& launch) {
  constexpr std::array<int64_t, 3> kGrid{INT32_MAX, 65535, 65535};
  constexpr std::array<int64_t, 3> kBlock{1024, 1024, 64};
  for (const int axis : {0, 1, 2}) {
    require(launch.grid[axis] >= 1 && launch.grid[axis] <= kGrid[axis] && launch.block[axis] >= 1 &&
                launch.block[axis] <= kBlock[axis],
            "the grid or the block is out of range");
  }
  require(launch.threads() / launch.blocks() <= 1024, "the block has too many threads");
  require(entry.required_block[0] == 0 || entry.required_block == launch.block,
          "the block is not the kernel's");
  require(launch.shared_bytes <= 48 << 10, "the kernel has too much shared memory");
  require(std::reduce(entry.parameter_bytes.begin(), entry.parameter_bytes.end()) <= 4096,
          "the kernel has too many parameters");
}

}  // namespace

Ledger& ledger() {
  static Ledger kept;
  return kept;
}

Settings& settings() {
  static Settings chosen;
  return chosen;
}

int64_t open_handles() {
  return state.retained + pushed_contexts + state.modules.size() + state.streams.size() +
         state.host_memory.size() + state.memory.size();
}

extern "C" {

Result cuGetErrorName(int error, const char** name) {
  *name = kErrorNames.contains(error) ? kErrorNames.at(error) : nullptr;
  return *name != nullptr ? kSuccess : kInvalidValue;
}

Result cuGetErrorString(int /*result*/, const char** text) {
  *text = last_complaint.c_str();
  return kSuccess;
}

Result cuInit(unsigned flags) {
  return call(kNothing, [&] {
    require(flags == 0, "the flags must be 0");
    demand(settings().devices > 0, kNoDevice, "no CUDA-capable device is detected");
    state.initialised = true;
  });
}

Result cuDeviceGet(int* device, int ordinal) {
  return on_device(ordinal, [&] { *device = ordinal; });
}

Result cuDeviceGetName(char* name, int length, int device) {
  return on_device(device, [&] { std::snprintf(name, length, "host-emulated (a test double)"); });
}

Result cuDeviceGetAttribute(int* value, int attribute, int device) {
  return on_device(device, [&] {
    require(attribute == 75 || attribute == 76, "attribute {} is not emulated", attribute);
    *value = attribute == 75 ? settings().compute_capability / 10 : settings().compute_capability % 10;
  });
}

Result cuDevicePrimaryCtxRetain(void** context, int device) {
  return on_device(device, [&] {
    *context = &state;
    ++state.retained;
  });
}

Result cuDevicePrimaryCtxRelease_v2(int /*device*/) {
  return release(kInit, [] {
    demand(state.retained > 0, kInvalidContext, "the context is not retained");
    if (--state.retained == 0) state.fault.clear();
  });
}

Result cuCtxPushCurrent_v2(void* context) {
  return release(kInit, [&] {
    demand(context == &state && state.retained > 0, kInvalidContext, "the context is not retained");
    ++pushed_contexts;
  });
}

Result cuCtxPopCurrent_v2(void** context) {
  return release(kContext, [&] {
    *context = &state;
    --pushed_contexts;
  });
}

Result cuModuleLoadDataEx(void** module, const char* ptx, unsigned count, const int* options, void** values) {
  return call(kContext, [&] {
    const auto option = [&](int wanted) {
      const int* found = std::find(options, options + count, wanted);
      return found == options + count ? nullptr : values[found - options];
    };
    try {
      Program program = parse_ptx(ptx);
      require(program.target <= settings().compute_capability, "the PTX is for a later GPU");
      *module = add(state.modules, std::move(program));
    } catch (const std::exception& error) {
      std::snprintf(static_cast<char*>(option(5)), reinterpret_cast<uintptr_t>(option(6)), "%s",
                    error.what());
      demand(false, kInvalidPtx, "a PTX JIT compilation failed");
    }
    ledger().loaded_ptx.emplace_back(ptx);
  });
}

Result cuModuleUnload(void* module) { return close(state.modules, module); }

Result cuModuleGetFunction(const Entry** function, void* module, const char* name) {
  return call(kContext, [&] {
    const auto& entries = find(state.modules, module).entries;
    demand(entries.contains(name), kNotFound, "named symbol not found");
    *function = &entries.at(name);
  });
}

Result cuMemGetInfo_v2(size_t* free, size_t* total) {
  return call(kContext, [&] {
    *free = free_bytes();
    *total = settings().memory_bytes;
  });
}

Result cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  return call(kContext, [&] {
    require(bytes > 0, "the size is 0");
    demand(std::cmp_less_equal(bytes, free_bytes()), kOutOfMemory, "out of memory");
    std::vector block(bytes, kPoison);
    *address = map_region(block);
    state.memory[*address] = std::move(block);
    ++ledger().allocations;
  });
}

Result cuMemFree_v2(uint64_t address) {
  return release(kContext, [&] {
    require(state.memory.erase(address) == 1, "{:#x} is not allocated", address);
    state.regions[Address{address}.region()] = {};
  });
}

Result cuMemHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return call(kContext, [&] {
    require(flags == 2, "only mapped memory is emulated");
    const auto block = std::make_shared<std::vector<std::byte>>(bytes, kPoison);
    state.host_memory[*pointer = block->data()] = block;
  });
}

Result cuMemHostGetDevicePointer_v2(uint64_t* address, void* pointer, unsigned flags) {
  return call(kContext, [&] {
    require(flags == 0, "the flags must be 0");
    *address = map_region(find(state.host_memory, pointer));
  });
}

Result cuMemFreeHost(void* pointer) {
  return release(kContext, [&] {
    require(state.host_memory.erase(pointer) == 1, "{} is not allocated", pointer);
    std::ranges::replace(state.regions, pointer, Region(),
                         [](Region region) -> void* { return region.data(); });
  });
}

Result cuStreamCreate(void** stream, unsigned flags) {
  return call(kContext, [&] {
    require(flags <= 1, "the flags are out of range");
    *stream = add(state.streams, {});
  });
}

Result cuStreamDestroy_v2(void* stream) { return close(state.streams, stream); }

Result cuStreamSynchronize(void* stream) {
  // However the wait ends, nothing that was queued happens after it.
  Stream queued;
  const Result found = release(kContext, [&] { queued.swap(find(state.streams, stream)); });
  if (found != kSuccess) return found;
  return call(kContext, [&] {
    try {
      for (const std::function<void()>& work : queued) work();
    } catch (const Error& error) {
      state.fault = error.what();
      demand(false, kIllegalAddress, state.fault);
    }
  });
}

Result cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t bytes, void* stream) {
  return call(kContext, [&] {
    require_on_host(from);
    find(state.streams, stream).emplace_back([=] { std::memcpy(on_gpu(to, bytes), from, bytes); });
    ledger().uploads.push_back(bytes);
  });
}

Result cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t bytes, void* stream) {
  return call(kContext, [&] {
    require_on_host(to);
    find(state.streams, stream).emplace_back([=] { std::memcpy(to, on_gpu(from, bytes), bytes); });
    ledger().downloads.push_back(bytes);
  });
}

Result cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, void* stream) {
  return call(kContext, [&] {
    require(to + bytes <= from || from + bytes <= to, "the source and the destination overlap");
    find(state.streams, stream).emplace_back([=] {
      std::memcpy(on_gpu(to, bytes), on_gpu(from, bytes), bytes);
    });
  });
}

Result cuMemsetD8Async(uint64_t to, unsigned char value, size_t bytes, void* stream) {
  return call(kContext, [&] {
    find(state.streams, stream).emplace_back([=] { std::memset(on_gpu(to, bytes), value, bytes); });
  });
}

Result cuLaunchKernel(const Entry* entry, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                      unsigned block_y, unsigned block_z, unsigned dynamic_shared_bytes, void* stream,
                      void** parameters, void** extra) {
  return call(kContext, [&] {
    require(dynamic_shared_bytes == 0 && extra == nullptr,
            "dynamic shared memory and `extra` are not emulated");
    LaunchRecord launch{{grid_x, grid_y, grid_z},
                        {block_x, block_y, block_z},
                        std::reduce(entry->shared_bytes.begin(), entry->shared_bytes.end())};
    check_limits(*entry, launch);
    std::vector<std::vector<std::byte>> values;
    for (const int64_t bytes : entry->parameter_bytes) {
      const auto* value = static_cast<const std::byte*>(*parameters++);
      values.emplace_back(value, value + bytes);
    }
    find(state.streams, stream).emplace_back([=]() mutable {
      run_launch(*entry, std::vector<Region>(values.begin(), values.end()), state.regions, state.dice,
                 launch);
      ledger().launches.push_back(launch);
    });
  });
}

}  // extern "C"

}  // namespace vtakit::cuda_double
