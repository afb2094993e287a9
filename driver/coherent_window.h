// One window with many allocations in it, which need no syncs. Programs for the original driver count on
// that: by default its runtime is built for a coherent port, and then never flushes.
#pragma once

#include <memory>

#include "driver/device.h"
#include "driver/range_allocator.h"
#include "hardware/isa/isa.h"

namespace vtakit {

class CoherentWindow {
 public:
  // The device must outlive it.
  CoherentWindow(Device& device, int64_t size_bytes);

  // Its address is not 0, and is a multiple of 4 KiB and of every element's size.
  std::byte* allocate(int64_t size_bytes);
  void free(const void* allocation);

  // Of any byte of an allocation.
  int64_t address_of(const void* pointer) const;

  // Where a program keeps its instructions and micro-ops.
  enum class Queues : uint8_t { kAnywhere, kApartFromTensors };

  // Launches and waits, with a sync of just what the program loads and stores. A program for another config
  // counts its addresses in other elements, so one is refused if a transfer strays from where it can belong.
  void run(int64_t program_address, int64_t instruction_count, Queues queues = Queues::kAnywhere);

 private:
  void check_addresses(std::span<const Instruction> program, int64_t program_address, Queues queues) const;

  Device& device_;
  std::unique_ptr<DeviceBuffer> window_;
  RangeAllocator allocations_;
};

}  // namespace vtakit
