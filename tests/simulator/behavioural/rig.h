// A simulator with a little DRAM, and shorthands for writing programs by hand.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "hardware/isa/encoding.h"
#include "hardware/isa/fault.h"
#include "simulator/behavioural/simulator.h"
#include "support/integers.h"
#include "tests/testing/fixtures.h"

namespace vtakit {

enum TokenFlag : uint8_t { kPopPrev = 1, kPopNext = 2, kPushPrev = 4, kPushNext = 8 };

inline Instruction with(int flags, Instruction instruction) {
  instruction.pop_prev = (flags & kPopPrev) != 0;
  instruction.pop_next = (flags & kPopNext) != 0;
  instruction.push_prev = (flags & kPushPrev) != 0;
  instruction.push_next = (flags & kPushNext) != 0;
  return instruction;
}

inline Instruction load(Memory memory, int64_t sram, int64_t dram, int64_t count) {
  return {.opcode = Opcode::kLoad, .transfer = {memory, sram, dram, 1, count, count}};
}

inline Instruction store(int64_t sram, int64_t dram, int64_t count, Memory memory = Memory::kOut) {
  return {.opcode = Opcode::kStore, .transfer = {memory, sram, dram, 1, count, count}};
}

inline Instruction idle(Unit unit, int flags) {
  if (unit == Unit::kStore) return with(flags, store(0, 0, 0));
  return with(flags, load(unit == Unit::kLoad ? Memory::kInp : Memory::kUop, 0, 0, 0));
}

inline Instruction gemm(Loops loops = {0, 1, 1, 1}) { return {.opcode = Opcode::kGemm, .loops = loops}; }

inline Instruction alu(AluOp operation, Loops loops = {0, 1, 1, 1}) {
  return {.opcode = Opcode::kAlu, .loops = loops, .operation = operation};
}

inline Instruction alu_imm(AluOp operation, int64_t imm, Loops loops = {0, 1, 1, 1}) {
  return {.opcode = Opcode::kAlu, .loops = loops, .operation = operation, .use_imm = true, .imm = imm};
}

inline Instruction set(Setting setting, int64_t first, int64_t second = 0) {
  return {.opcode = Opcode::kSet, .setting = setting, .values = {first, second}};
}

inline const Instruction kFinish{.opcode = Opcode::kFinish};

class Rig {
 public:
  static constexpr int64_t kDramBytes = 1 << 19;
  static constexpr int64_t kProgramAddress = kDramBytes - (1 << 16);

  explicit Rig(const Config& config = modern_config(), const SimulatorOptions& options = {})
      : config_(config), encoding_(config), simulator_(config, options), dram_(kDramBytes) {}

  Simulator& simulator() { return simulator_; }
  std::span<std::byte> dram() { return dram_; }

  // Puts the values in fresh DRAM, filled up with zeros to whole elements, and returns the LOAD that fetches
  // them.
  template <typename T>
  Instruction data(Memory memory, int64_t sram, const std::vector<T>& values) {
    const int64_t element_bytes = config_.element_bytes(memory);
    const int64_t size_bytes = std::ssize(values) * sizeof(T);
    const int64_t address = round_up(used_bytes_, element_bytes);
    used_bytes_ = round_up(address + size_bytes, element_bytes);
    std::memcpy(&dram_[address], values.data(), size_bytes);
    return load(memory, sram, address / element_bytes, ceil_div(size_bytes, element_bytes));
  }

  Instruction micro_ops(const std::vector<MicroOp>& list) {
    return data(Memory::kUop, 0, encoding_.encode(list));
  }

  // Puts the program in DRAM as it is, and runs it.
  Counters launch(const std::vector<Instruction>& program, const StoreHook& after_store = {}) {
    const std::vector<std::byte> encoded = encoding_.encode(program);
    std::ranges::copy(encoded, dram_.begin() + kProgramAddress);
    return simulator_.run(dram_, kProgramAddress, std::ssize(program), after_store);
  }

  std::string error(const std::vector<Instruction>& program) {
    return error_of([&] { launch(program); });
  }

  // Runs each instruction as a launch of its own, which orders them without tokens.
  void run(const std::vector<Instruction>& sequence) {
    for (const Instruction& instruction : sequence) launch({instruction, kFinish});
  }

  // All 32 bits of some ACC rows, a byte at a time. It uses up the rows and micro-op 0.
  std::vector<int32_t> take_acc(int32_t first_row, int64_t rows = 1) {
    const int64_t element_bytes = config_.element_bytes(Memory::kOut);
    std::vector<int32_t> values(rows * element_bytes);
    const Instruction scratch = data(Memory::kOut, 0, std::vector<int8_t>(values.size()));
    run({micro_ops({{first_row, 0, 0}})});
    for (int shift = 0; shift < 32; shift += 8) {
      run({store(first_row, scratch.transfer.dram_base, rows),
           alu_imm(AluOp::kShr, 8, {0, 1, 1, rows, 0, 1})});
      for (size_t i = 0; i < values.size(); ++i) {
        values[i] |= static_cast<int32_t>(dram_[scratch.transfer.dram_base * element_bytes + i]) << shift;
      }
    }
    return values;
  }

 private:
  Config config_;
  Encoding encoding_;
  Simulator simulator_;
  std::vector<std::byte> dram_;
  int64_t used_bytes_ = 0;
};

}  // namespace vtakit
