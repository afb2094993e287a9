// What a board gives the register-level driver: a way to reach the registers, and a way to share memory.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "driver/device.h"
#include "driver/register_driver.h"

namespace vtakit {

// Memory that the accelerator reaches at one run of addresses.
class BusBuffer : public DeviceBuffer {
 public:
  virtual uint64_t bus_address() const = 0;
  virtual uint32_t bus_attributes() const { return kDefaultBusAttributes; }

  // The range is within the buffer, and not empty.
  virtual void sync(Sync direction, int64_t offset_bytes, int64_t size_bytes) = 0;
};

struct DmaMemory {
  std::string description;
  std::optional<int64_t> size_bytes;
};

// While it exists, no other process has the board. Its buffers must not outlive it.
class Platform {
 public:
  Platform() = default;
  Platform(const Platform&) = delete;
  Platform& operator=(const Platform&) = delete;
  virtual ~Platform() = default;

  // For people: "/dev/uio0".
  virtual std::string location() const = 0;
  virtual bool is_simulated() const { return false; }
  // Whether the accelerator's cycles pass in the host's time.
  virtual bool has_real_clock() { return !is_simulated(); }

  virtual RegisterPort& registers() = 0;

  // Called while the accelerator holds its interrupt high. Returns whether the platform uses it, and fails if
  // it does but none arrives.
  virtual bool check_interrupt() { return false; }

  // Both fail, with the remedy, on a board that has no memory to share. A new buffer is zero on both sides.
  virtual DmaMemory memory() = 0;
  virtual std::unique_ptr<BusBuffer> allocate(int64_t size_bytes) = 0;

  // May refuse a program before it starts.
  virtual void vet(std::span<const std::byte> /*window*/, int64_t /*program_address*/,
                   int64_t /*instruction_count*/) const {}
};

// Fails, before any transfer, unless the platform holds our accelerator, built for `config`.
std::unique_ptr<Device> open_platform_device(const Config& config, std::unique_ptr<Platform> platform);

}  // namespace vtakit
