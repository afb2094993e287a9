// The events that cost energy, counted from instructions.
#pragma once

#include <cstdint>
#include <span>

#include "hardware/isa/isa.h"

namespace vtakit::explore {

struct Events {
  int64_t array_macs = 0;       // those on padding too
  int64_t alu_operations = 0;   // one for each lane of each step
  int64_t buffer_bytes = 0;     // read from or written to the on-chip buffers
  int64_t dram_read_bytes = 0;  // instructions too
  int64_t dram_write_bytes = 0;

  int64_t dram_bytes() const { return dram_read_bytes + dram_write_bytes; }
  bool operator==(const Events&) const = default;
};

void add_events(const Config& config, std::span<const Instruction> instructions, Events& events);

}  // namespace vtakit::explore
