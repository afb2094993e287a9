// Runs the same instructions on the RTL and on the behavioural model.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/device.h"
#include "hardware/isa/encoding.h"
#include "support/files.h"
#include "tests/testing/fixtures.h"

namespace vtakit {

// A preset, or a file in configs/ by its stem.
Config test_config(const std::string& name);

// The number in VTAKIT_CAMPAIGN, which asks for the long version of a test, or else 0.
int campaign_size();

Bytes noise(int64_t size_bytes, uint64_t seed);

Instruction load(const Transfer& transfer);
Instruction store(int64_t sram_base, int64_t dram_base, int64_t count);
Instruction gemm(const Loops& loops);
Instruction alu(AluOp operation, const Loops& loops, std::optional<int64_t> imm = {});
inline const Instruction kFinish{};

// Joins neighbours in different modules with tokens, so that the program runs in order, and adds FINISH.
std::vector<Instruction> in_order(const std::vector<Instruction>& program);

// A device with a window that holds `dram`, and room after it for a program.
class Rig {
 public:
  Rig(std::unique_ptr<Device> device, std::span<const std::byte> dram);

  Device& device() { return *device_; }
  std::span<std::byte> dram() { return window_->bytes().first(dram_bytes_); }

  void run(std::span<const Instruction> program);
  // A program that is in `dram` already.
  void run(int64_t program_address, int64_t instruction_count);

 private:
  std::unique_ptr<Device> device_;
  int64_t dram_bytes_;
  std::unique_ptr<DeviceBuffer> window_;
};

// Where the two DRAMs first differ, or "".
std::string dram_difference(Rig& actual, Rig& expected);

// Expects the same DRAM and counters from both models, with and without bus stalls, and without them the same
// cycles too. Returns the RTL's.
Cycles expect_agreement(const Config& config, std::span<const std::byte> dram,
                        std::span<const Instruction> program);

void PrintTo(const Cycles& cycles, std::ostream* out);

}  // namespace vtakit
