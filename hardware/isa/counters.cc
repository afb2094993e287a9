#include "hardware/isa/counters.h"

namespace vtakit {
namespace {

void count_load(const Config& config, const Transfer& load, Counters& counters) {
  const auto bytes_as = [&](Memory memory) {
    return load.y_size * load.x_size * config.element_bytes(memory);
  };
  switch (load.memory) {
    case Memory::kUop: counters.uop_load_bytes += bytes_as(Memory::kUop); break;
    case Memory::kWgt:
    case Memory::kWgtRows:
    case Memory::kWgtColumns:
    case Memory::kWgt4Bit: counters.wgt_load_bytes += bytes_as(load.memory); break;
    case Memory::kInp: counters.inp_load_bytes += bytes_as(Memory::kInp); break;
    case Memory::kAcc:
    case Memory::kAcc8Bit: counters.acc_load_bytes += bytes_as(Memory::kAcc); break;
    case Memory::kScale: counters.acc_load_bytes += bytes_as(Memory::kScale); break;
    default: break;
  }
}

}  // namespace

Counters& Counters::operator+=(const Counters& other) {
  for (const auto& [name, value] : kCounterNames) this->*value += other.*value;
  return *this;
}

Counters count_work(const Config& config, std::span<const Instruction> program) {
  Counters counters;
  for (const Instruction& instruction : program) {
    const Transfer& transfer = instruction.transfer;
    if (instruction.opcode == Opcode::kLoad) {
      count_load(config, transfer, counters);
    } else if (instruction.opcode == Opcode::kStore) {
      counters.out_store_bytes += transfer.y_size * transfer.x_size * config.element_bytes(Memory::kOut);
    } else if (instruction.opcode == Opcode::kAlu) {
      counters.alu_steps += instruction.loops.steps();
    } else if (instruction.is_gemm() && !instruction.reset) {
      counters.gemm_steps += instruction.loops.steps();
    }
  }
  return counters;
}

}  // namespace vtakit
