#include <algorithm>

#include "simulator/random/dice.h"
#include "simulator/random/random_program.h"

namespace vtakit {

Config random_config(uint64_t seed, const ConfigLimits& limits) {
  random_programs::Dice dice(seed);
  const auto between = [&](int low, int high) { return static_cast<int>(dice.between(low, high)); };
  // The smaller of two draws favours the sizes that people build.
  const auto mostly_small = [&](int low, int high) {
    const int first = between(low, high);
    return std::min(first, between(low, high));
  };

  Config config;
  config.log_batch = mostly_small(0, limits.max_log_batch);
  config.log_block_in = mostly_small(2, limits.max_log_block);
  config.log_block_out = dice.one_in(2) ? config.log_block_in : mostly_small(2, limits.max_log_block);

  const bool tiny = dice.one_in(8);
  const auto buffer_size = [&](Memory memory, int log_depth, int max_log_bytes) {
    return std::min(config.log_element_bytes(memory) + (tiny ? between(1, 4) : log_depth), max_log_bytes);
  };
  config.log_inp_buff_size = buffer_size(Memory::kInp, between(6, 13), 20);
  config.log_wgt_buff_size = buffer_size(Memory::kWgt, between(5, 12), 22);
  config.log_acc_buff_size = buffer_size(Memory::kAcc, between(6, 13), 21);
  config.log_uop_buff_size = buffer_size(Memory::kUop, between(6, 14), 17) + (tiny ? 1 : 0);

  config.log_insn_queue_depth = dice.one_in(2) ? between(0, 3) : 9;
  config.log_token_queue_depth = dice.one_in(2) ? between(0, 3) : 10;
  config.log_bus_width = between(6, 9);
  config.log_burst_beats = dice.pick({0, 2, 4, 4, 8});
  config.log_outstanding_bursts = dice.pick({1, 3, 3, 6});
  config.products_per_dsp = between(1, 2);
  config.dram_latency = dice.pick({1, 8, 32, 100});

  const bool all_extensions = dice.one_in(3);
  for (const ExtensionSwitch& extension : kExtensionSwitches) {
    config.extensions.*extension.enabled = all_extensions || dice.one_in(2);
  }
  validate(config);
  return config;
}

}  // namespace vtakit
