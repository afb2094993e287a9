// The cycles that the RTL takes for a program, from its instructions alone. docs/timing.md gives the rules.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "hardware/isa/counters.h"

namespace vtakit {

// The micro-op that lies at this element address of DRAM, as a LOAD UOP counts them.
using MicroOpSource = std::function<MicroOp(int64_t dram_element)>;

// Decodes micro-ops out of a launch's window, which must outlive the result.
MicroOpSource micro_ops_in(const Config& config, std::span<const std::byte> window);

// From the cycle in which an instruction takes its tokens to the first in which all its work is done.
// Neighbours in one module may overlap.
struct CycleSpan {
  int64_t start = 0;
  int64_t end = 0;
};

struct TimingOptions {
  int64_t program_address = 0;
  // ALU stalls depend on the rows that micro-ops name. Where this is empty, or no LOAD has filled a slot, the
  // model takes each micro-op to name rows of its own.
  MicroOpSource micro_ops;
  // If given, receives a span for each instruction that runs.
  std::vector<CycleSpan>* spans = nullptr;
  // The launch's own count, where that goes on past the FINISH that ends `program`. Fetch reads ahead to it.
  int64_t instruction_count = 0;
};

// What the model must remember of earlier launches. A fresh one describes a device just reset.
struct TimingState {
  std::array<int64_t, 4> spare_tokens{};
  std::vector<int64_t> micro_op_addresses;  // where in DRAM each slot of UOP came from
};

// The program runs to its first FINISH, or else to its end, so a fragment can be timed. It is not checked for
// faults, but one that deadlocks is an Error.
Cycles predict_cycles(const Config& config, std::span<const Instruction> program,
                      const TimingOptions& options = {});
Cycles predict_cycles(const Config& config, std::span<const Instruction> program,
                      const TimingOptions& options, TimingState& state);

}  // namespace vtakit
