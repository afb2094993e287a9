// The part of NVIDIA's driver API that the runtime uses. It is declared here and found with dlopen, so that
// neither building nor starting needs CUDA. tests/cuda/driver_api_test.cc holds it against cuda.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace vtakit::runtime::cuda {

using Result = int;
using Device = int;
using Address = uint64_t;
using Context = struct OpaqueContext*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Stream = struct OpaqueStream*;

inline constexpr Result kSuccess = 0;
inline constexpr Result kOutOfMemory = 2;
inline constexpr int kComputeCapabilityMajor = 75;
inline constexpr int kComputeCapabilityMinor = 76;
inline constexpr int kJitErrorLog = 5;
inline constexpr int kJitErrorLogBytes = 6;
inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kHostMemoryMapped = 2;

// Names the library to load in place of libcuda.so.1.
inline constexpr const char* kDriverVariable = "VTAKIT_CUDA_DRIVER";

class Driver {
 public:
  template <typename... Args>
  class Call {
   public:
    Call(const Driver& driver, const char* symbol)
        : driver_(driver),
          symbol_(symbol),
          function_(reinterpret_cast<Result (*)(Args...)>(driver.find(symbol))) {}

    const char* symbol() const { return symbol_; }
    // Fails, naming the call and the driver's error, unless it succeeds.
    void operator()(Args... args) const { check(function_(args...)); }
    // For callers that handle the result, and destructors, which cannot.
    Result unchecked(Args... args) const { return function_(args...); }
    void check(Result result) const { driver_.check(symbol_, result); }

   private:
    const Driver& driver_;
    const char* symbol_;
    Result (*function_)(Args...);
  };

  // Fails if there is no driver. The library stays loaded, since it starts threads of its own.
  Driver();
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

 private:
  void* find(const char* symbol) const;
  void check(const char* symbol, Result result) const;

  void* library_;

 public:
  // A symbol without its suffix is an older function, with other types or another meaning.
  const Call<Result, const char**> error_name{*this, "cuGetErrorName"};
  const Call<Result, const char**> error_string{*this, "cuGetErrorString"};
  const Call<unsigned> init{*this, "cuInit"};
  const Call<Device*, int> device_get{*this, "cuDeviceGet"};
  const Call<char*, int, Device> device_name{*this, "cuDeviceGetName"};
  const Call<int*, int, Device> device_attribute{*this, "cuDeviceGetAttribute"};
  const Call<Context*, Device> retain_context{*this, "cuDevicePrimaryCtxRetain"};
  const Call<Device> release_context{*this, "cuDevicePrimaryCtxRelease_v2"};
  const Call<Context> push_context{*this, "cuCtxPushCurrent_v2"};
  const Call<Context*> pop_context{*this, "cuCtxPopCurrent_v2"};
  const Call<Module*, const void*, unsigned, int*, void**> load_module{*this, "cuModuleLoadDataEx"};
  const Call<Module> unload_module{*this, "cuModuleUnload"};
  const Call<Function*, Module, const char*> get_function{*this, "cuModuleGetFunction"};
  const Call<size_t*, size_t*> memory_info{*this, "cuMemGetInfo_v2"};
  const Call<Address*, size_t> allocate{*this, "cuMemAlloc_v2"};
  const Call<Address> free{*this, "cuMemFree_v2"};
  const Call<void**, size_t, unsigned> allocate_host{*this, "cuMemHostAlloc"};
  const Call<Address*, void*, unsigned> map_host{*this, "cuMemHostGetDevicePointer_v2"};
  const Call<void*> free_host{*this, "cuMemFreeHost"};
  const Call<Stream*, unsigned> create_stream{*this, "cuStreamCreate"};
  const Call<Stream> synchronize{*this, "cuStreamSynchronize"};
  const Call<Stream> destroy_stream{*this, "cuStreamDestroy_v2"};
  const Call<Address, const void*, size_t, Stream> copy_to_device{*this, "cuMemcpyHtoDAsync_v2"};
  const Call<void*, Address, size_t, Stream> copy_to_host{*this, "cuMemcpyDtoHAsync_v2"};
  const Call<Address, Address, size_t, Stream> copy_on_device{*this, "cuMemcpyDtoDAsync_v2"};
  const Call<Address, unsigned char, size_t, Stream> fill{*this, "cuMemsetD8Async"};
  const Call<Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream, void**,
             void**>
      launch{*this, "cuLaunchKernel"};
};

}  // namespace vtakit::runtime::cuda
