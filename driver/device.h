// The one interface to an accelerator, simulated or real. driver/devices/open.h picks one by name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "hardware/isa/counters.h"

namespace vtakit {

// Memory that both host and device can reach. It must not outlive its device.
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  virtual ~DeviceBuffer() = default;

  // The host's view. Use Device::sync around a launch.
  virtual std::span<std::byte> bytes() = 0;
};

enum class Sync : uint8_t { kToDevice, kToHost };

struct DeviceOptions {
  // sim: refuse races and reads of rows that were never written.
  bool verify = false;
  // sim: called with each STORE's index, once its bytes are in the window and before the next STORE's.
  std::function<void(int64_t instruction_index)> after_store;
  // rtl: the FST file to write, if any.
  std::string waves_path;
  // rtl: the chance that each DRAM channel stalls in a cycle, and the seed that decides when.
  int bus_stall_percent = 0;
  uint64_t bus_stall_seed = 0;
};

// Fails unless the range lies within the buffer.
void check_sync_range(DeviceBuffer& buffer, int64_t offset_bytes, int64_t size_bytes);

// One thread at a time may use a device.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual const Config& config() const = 0;

  // Whether no second one can be opened while this one is, as with real hardware.
  virtual bool is_exclusive() const { return false; }

  // What all its buffers can take together, unless only the host's memory limits that.
  virtual std::optional<int64_t> memory_bytes() { return std::nullopt; }

  // Zeroed memory that starts on a page and can serve as a launch's window.
  virtual std::unique_ptr<DeviceBuffer> allocate(int64_t size_bytes) = 0;

  // Makes one side's writes to a range visible to the other. Bytes outside it stay as they are.
  virtual void sync(DeviceBuffer& buffer, Sync direction, int64_t offset_bytes, int64_t size_bytes) = 0;

  // Starts a program. Its address, and every address in it, counts from the start of `window`; one past the
  // window's end is a fault. The host leaves the window alone until wait() returns.
  virtual void launch(DeviceBuffer& window, int64_t program_address, int64_t instruction_count) = 0;

  // Returns when the launch is over. Raises a Fault (hardware/isa/fault.h) or another Error if it went wrong,
  // and the device is then reset.
  virtual void wait() = 0;

  // Empties the token queues, and leaves the on-chip buffers undefined. Allocations stay.
  virtual void reset() = 0;

  // Both describe the last launch, whose window must still exist. On `sim`, cycles() runs the timing model,
  // so a launch costs nothing for it unless it is asked.
  virtual Counters counters() = 0;
  virtual Cycles cycles() = 0;
};

}  // namespace vtakit
