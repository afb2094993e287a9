// Seeded random configs and programs, for checking one model of the machine against another.
#pragma once

#include <cstdint>
#include <vector>

#include "hardware/isa/isa.h"
#include "support/files.h"

namespace vtakit {

struct ConfigLimits {
  int max_log_batch = 3;
  int max_log_block = 7;
};

// A valid config with any shape, queue depths, bus and set of extensions. Some need wide instructions.
Config random_config(uint64_t seed, const ConfigLimits& limits = {});

struct RandomProgram {
  Bytes window;  // DRAM before the launch: operands, micro-ops and the encoded program
  int64_t program_address = 0;
  std::vector<Instruction> instructions;
};

// A legal program that is free of races and deadlocks, reads only rows that it wrote, stores whatever it
// computes, and leaves no token. It draws on every operation that the config has, hazards at distances 1 to
// 8, padding, zero counts, transfers across pages and loads of what it stored. `actions` sets its length.
RandomProgram random_program(const Config& config, uint64_t seed, int actions = 24);

}  // namespace vtakit
