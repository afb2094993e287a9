#include "report/events.h"

#include "hardware/isa/encoding.h"

namespace vtakit::explore {
namespace {

void add_transfer(const Config& config, const Instruction& instruction, Events& events) {
  const Transfer& transfer = instruction.transfer;
  const int64_t bytes_in_dram = config.element_bytes(transfer.memory);
  const int64_t bytes_on_chip =
      is_stored(transfer.memory) ? bytes_in_dram : config.element_bytes(buffer_of(transfer.memory));
  (instruction.opcode == Opcode::kLoad ? events.dram_read_bytes : events.dram_write_bytes) +=
      transfer.y_size * transfer.x_size * bytes_in_dram;
  events.buffer_bytes += transfer.padded_height() * transfer.padded_width() * bytes_on_chip;
}

void add_steps(const Config& config, const Instruction& instruction, Events& events) {
  const int64_t steps = instruction.loops.steps();
  const int64_t lanes = int64_t{config.batch()} * config.block_out();
  const int64_t sum_bytes = config.element_bytes(Memory::kAcc);
  if (instruction.opcode == Opcode::kAlu) {
    events.alu_operations += steps * lanes;
    events.buffer_bytes += steps * sum_bytes * (instruction.use_imm ? 2 : 3);
  } else if (instruction.reset) {
    events.buffer_bytes += steps * sum_bytes;
  } else {
    events.array_macs += steps * (instruction.depthwise ? lanes : config.macs_per_step());
    events.buffer_bytes +=
        steps * (config.element_bytes(Memory::kInp) + config.element_bytes(Memory::kWgt) + 2 * sum_bytes);
  }
}

}  // namespace

void add_events(const Config& config, std::span<const Instruction> instructions, Events& events) {
  events.dram_read_bytes += std::ssize(instructions) * Encoding(config).instruction_bytes();
  for (const Instruction& instruction : instructions) {
    if (instruction.opcode == Opcode::kLoad || instruction.opcode == Opcode::kStore) {
      add_transfer(config, instruction, events);
    } else if (instruction.is_gemm() || instruction.opcode == Opcode::kAlu) {
      add_steps(config, instruction, events);
    }
  }
}

}  // namespace vtakit::explore
