// What is counted during a launch: the work done, and the cycles that it took.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "hardware/isa/isa.h"

namespace vtakit {

// The original's seven counters. Padding is left out, ACC_8BIT counts at ACC's size, and WGT_4BIT
// at its own.
struct Counters {
  int64_t inp_load_bytes = 0;
  int64_t wgt_load_bytes = 0;
  int64_t acc_load_bytes = 0;
  int64_t uop_load_bytes = 0;
  int64_t out_store_bytes = 0;
  int64_t gemm_steps = 0;  // without reset
  int64_t alu_steps = 0;

  Counters& operator+=(const Counters& other);
  bool operator==(const Counters&) const = default;
};

struct CounterName {
  std::string_view name;  // the original's, which reports and recorded streams use
  int64_t Counters::* value;
};

inline constexpr std::array<CounterName, 7> kCounterNames{{
    {"inp_load_nbytes", &Counters::inp_load_bytes},
    {"wgt_load_nbytes", &Counters::wgt_load_bytes},
    {"acc_load_nbytes", &Counters::acc_load_bytes},
    {"uop_load_nbytes", &Counters::uop_load_bytes},
    {"out_store_nbytes", &Counters::out_store_bytes},
    {"gemm_counter", &Counters::gemm_steps},
    {"alu_counter", &Counters::alu_steps},
}};

// The counters of a program that runs to its end.
Counters count_work(const Config& config, std::span<const Instruction> program);

// Why a module is not working. The values order the hardware's counters.
enum class Stall : uint8_t {
  kInstruction,  // its queue is empty
  kPrevToken,
  kNextToken,
  kFullTokenQueue,
  kMemory,    // compute only: its own LOADs
  kOperands,  // compute only: the ALU reads a new source row, or waits for a row in its pipeline
};
inline constexpr std::array<std::string_view, 6> kStallNames{"instruction",      "prev_token", "next_token",
                                                             "full_token_queue", "memory",     "operands"};

// Each cycle of a launch is counted once.
struct UnitCycles {
  int64_t busy = 0;
  std::array<int64_t, kStallNames.size()> stalls{};  // by Stall

  int64_t& stalled(Stall cause) { return stalls[static_cast<size_t>(cause)]; }
  int64_t stalled(Stall cause) const { return stalls[static_cast<size_t>(cause)]; }
  bool operator==(const UnitCycles&) const = default;
};

struct Cycles {
  int64_t total = 0;
  std::array<UnitCycles, kUnitCount> units{};  // by Unit

  bool operator==(const Cycles&) const = default;
};

}  // namespace vtakit
