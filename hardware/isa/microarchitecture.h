// The sizes that the RTL is built with and that decide its speed. The RTL's package and the timing model both
// take them from here.
#pragma once

#include <algorithm>

#include "hardware/isa/isa.h"

namespace vtakit {

// No burst crosses a page.
inline constexpr int kPageBytes = 4096;

// Fetch asks for this many instructions at a time, once it has dispatched those before. A config that keeps
// more bursts outstanding expects a longer round trip.
inline int fetch_instructions(const Config& config) {
  return std::clamp(config.outstanding_bursts(), 16, 64);
}

inline int max_burst_bytes(const Config& config) {
  return std::min(config.burst_beats() * config.bus_bytes(), kPageBytes);
}

// The load module asks for no more while over this many beats are on their way. That is just enough to keep
// the bus full, so that compute and fetch find only a short queue before them.
inline int read_ahead_beats(const Config& config) {
  return config.dram_latency + 2 + max_burst_bytes(config) / config.bus_bytes();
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
  const int log_elements = is_gathered(memory) ? 0 : log_banks(config, memory);
  return std::min(config.log_bus_width - 3, config.log_element_bytes(memory) + log_elements);
}

// The cycles from a step's issue to those in which the array writes and reads its row of ACC. Its adder trees
// take one for each level.
inline int array_write_cycle(const Config& config) { return 6 + config.log_block_in; }
inline int array_read_cycle(const Config& config) { return array_write_cycle(config) - 3; }

// So does the tree of an ALU operation that crosses lanes.
inline int alu_stages(const Config& config, AluOp number) {
  const AluOperation& operation = alu_operation(number);
  const bool crosses_lanes = operation.flow == AluFlow::kSpread || operation.flow == AluFlow::kReduce;
  return operation.stages + (crosses_lanes ? config.log_block_out : 0);
}

// The cycles from the ALU's taking an instruction's first step to its first read of ACC.
inline constexpr int kAluReadCycle = 2;
// Compute may start a LOAD this long before ACC holds all earlier results, since nothing arrives sooner.
inline constexpr int kLoadLeadCycles = 4;
// A LOAD of SCALE starts this late, so that it cannot overtake the array's last read of what it replaces.
inline int scale_hold_cycles(const Config& config) { return array_write_cycle(config) - 6; }

}  // namespace vtakit
