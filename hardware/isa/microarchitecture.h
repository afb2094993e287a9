// The sizes that the RTL is built with and that decide its speed. The RTL's package and the timing model both
// take them from here.
#pragma once

#include <algorithm>

#include "hardware/isa/isa.h"

namespace vtakit {

// No burst crosses a page.
inline constexpr int kPageBytes = 4096;
// For reads, and again for writes.
inline constexpr int kMaxOutstandingBursts = 8;
// Fetch asks for this many instructions at a time, once it has dispatched those before.
inline constexpr int kFetchInstructions = 16;

inline int max_burst_bytes(const Config& config) {
  return std::min(config.burst_beats() * config.bus_bytes(), kPageBytes);
}

// The load module asks for no more while over this many beats are on their way. That is just enough to keep
// the bus full, so that compute and fetch find only a short queue before them.
inline int read_ahead_beats(const Config& config) {
  return config.dram_latency + 1 + max_burst_bytes(config) / config.bus_bytes();
}

// UOP, WGT and INP are split into banks, so that they can take all the elements of one beat at once.
inline int log_banks(const Config& config, Memory memory) {
  const Memory buffer = buffer_of(memory);
  if (buffer > Memory::kInp) return 0;
  return std::clamp(config.log_bus_width - 3 - config.log_element_bytes(buffer), 0,
                    config.log_depth(buffer) - 1);
}

// A piece is what moves between the bus and a buffer in one cycle.
inline int log_piece_bytes(const Config& config, Memory memory) {
  return std::min(config.log_bus_width - 3, config.log_element_bytes(memory) + log_banks(config, memory));
}

}  // namespace vtakit
