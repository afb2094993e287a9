#include "hardware/isa/fault.h"

#include <algorithm>

#include "hardware/isa/array_mode.h"
#include "hardware/isa/disassembler.h"
#include "support/text.h"

namespace vtakit {
namespace {

// The rules, applied to one instruction.
class Checker {
 public:
  Checker(const Config& config, int64_t index, const Instruction& instruction)
      : config_(config), index_(index), instruction_(instruction) {}

  void check_opcode() const { check_known(FaultCode::kUnknownOpcode, instruction_.opcode); }

  void check_operation() const {
    constexpr FaultCode kCode = FaultCode::kUnknownOperation;
    if (instruction_.opcode == Opcode::kAlu) {
      check_known(kCode, instruction_.operation);
    } else if (instruction_.opcode == Opcode::kSet) {
      check_known(kCode, instruction_.setting);
      if (instruction_.setting != Setting::kMode) return;
      const auto mode = ArrayMode::from_values(instruction_.values);
      if (mode.window) need(&Extensions::sliding_window, kCode, "the window flag");
      if (mode.maximum) need(&Extensions::max_mode, kCode, "the maximum flag");
      if (mode.requantize) need(&Extensions::fused_requantize, kCode, "the requantize flag");
      if (mode.residual) need(&Extensions::fused_residual, kCode, "the residual flag");
      if (mode.one_sample) need(&Extensions::gather_weights, kCode, "the one_sample flag");
    } else if (instruction_.opcode == Opcode::kGemmX) {
      if (instruction_.depthwise) need(&Extensions::depthwise, kCode, "the depthwise flag");
      if (instruction_.overwrite) need(&Extensions::overwrite, kCode, "the overwrite flag");
    }
  }

  void check_memory() const {
    constexpr FaultCode kCode = FaultCode::kUnknownMemory;
    const Memory memory = instruction_.transfer.memory;
    check_known(kCode, memory);
    if ((instruction_.opcode == Opcode::kStore) != is_stored(memory)) {
      raise(kCode, fmt::format("{} cannot take {}", name_of(instruction_.opcode), name_of(memory)));
    }
  }

  void check_neighbours() const {
    const Unit unit = unit_of(instruction_);
    if (unit == Unit::kLoad && (instruction_.pop_prev || instruction_.push_prev)) {
      raise(FaultCode::kNoNeighbour, "the load module has no previous module");
    }
    if (unit == Unit::kStore && (instruction_.pop_next || instruction_.push_next)) {
      raise(FaultCode::kNoNeighbour, "the store module has no next module");
    }
  }

  void check_micro_op_range() const {
    const Loops& loops = instruction_.loops;
    if (loops.uop_end < loops.uop_begin) {
      raise(FaultCode::kMicroOpsReversed, fmt::format("{} is below {}", loops.uop_end, loops.uop_begin));
    }
    if (loops.steps() > 0) check_index(Memory::kUop, loops.uop_end - 1);
  }

  void check_rectangle(int64_t window_bytes) const {
    const Transfer& transfer = instruction_.transfer;
    const int64_t elements = instruction_.opcode == Opcode::kStore ? transfer.y_size * transfer.x_size
                                                                   : buffer_elements(config_, transfer);
    if (elements > 0) check_index(transfer.memory, transfer.sram_base + elements - 1);
    if (transfer.y_size == 0) return;

    const int64_t end = transfer.dram_base + transfer.dram_elements();
    const int64_t end_bytes = end * config_.element_bytes(transfer.memory);
    if (end_bytes > window_bytes) {
      raise(FaultCode::kAddressOutOfRange,
            fmt::format("it reaches byte {} of DRAM, which has {} bytes", end_bytes - 1, window_bytes));
    }
  }

  void check_index(Memory memory, int64_t last) const {
    if (last < config_.depth(memory)) return;
    raise(FaultCode::kIndexOutOfRange, fmt::format("it reaches row {} of {}, which has {} rows", last,
                                                   name_of(buffer_of(memory)), config_.depth(memory)));
  }

 private:
  [[noreturn]] void raise(FaultCode code, std::string_view detail) const {
    throw Fault(code, index_,
                fmt::format("{}: {}: {}", describe_instruction(index_, instruction_), name_of(code), detail));
  }

  template <typename Enum>
  void check_known(FaultCode code, Enum value) const {
    if (is_known(value, config_.extensions)) return;
    const auto number = static_cast<int>(value);
    if (extensions_of(value).empty()) raise(code, fmt::format("{} has no meaning", number));
    raise_missing(code, fmt::format("{}, {},", number, name_of(value)), extensions_of(value));
  }

  [[noreturn]] void raise_missing(FaultCode code, std::string_view what,
                                  std::span<const ExtensionFlag> any_of) const {
    std::vector<std::string> names;
    for (const ExtensionFlag extension : any_of) names.emplace_back(name_of(extension));
    raise(code, fmt::format("{} needs {} among the config's EXTENSIONS", what, join(names, " or ")));
  }

  void need(ExtensionFlag extension, FaultCode code, std::string_view what) const {
    if (!(config_.extensions.*extension)) raise_missing(code, what, {&extension, 1});
  }

  const Config& config_;
  int64_t index_;
  const Instruction& instruction_;
};

}  // namespace

std::string_view name_of(FaultCode code) {
  switch (code) {
    case FaultCode::kNone: return "no fault";
    case FaultCode::kUnknownOpcode: return "unknown opcode";
    case FaultCode::kUnknownOperation: return "unknown operation";
    case FaultCode::kUnknownMemory: return "unknown memory id";
    case FaultCode::kNoNeighbour: return "token for a neighbour that does not exist";
    case FaultCode::kMicroOpsReversed: return "uop_end below uop_begin";
    case FaultCode::kIndexOutOfRange: return "index out of range";
    case FaultCode::kAddressOutOfRange: return "address out of range";
    case FaultCode::kNoFinish: return "no FINISH";
    case FaultCode::kDeadlock: return "deadlock";
    case FaultCode::kBusError: return "bus error";
  }
  return "?";
}

std::string describe_instruction(int64_t index, const Instruction& instruction) {
  return fmt::format("instruction {} ({})", index, disassemble(instruction));
}

void check_program_placement(int64_t address, int64_t count, int64_t instruction_bytes,
                             int64_t window_bytes) {
  if (address < 0 || address > window_bytes || address % instruction_bytes != 0) {
    throw Fault(FaultCode::kAddressOutOfRange, 0,
                fmt::format("instruction 0: address out of range: the program is at byte {}; it must be at a "
                            "multiple of {} within DRAM's {} bytes",
                            address, instruction_bytes, window_bytes));
  }
  if (const int64_t fitting = (window_bytes - address) / instruction_bytes; count > fitting) {
    throw Fault(FaultCode::kAddressOutOfRange, fitting,
                fmt::format("instruction {}: address out of range: a program of {} instructions at byte {} "
                            "passes the end of DRAM, which has {} bytes",
                            fitting, count, address, window_bytes));
  }
}

void check_instruction(const Config& config, int64_t index, const Instruction& instruction,
                       int64_t window_bytes) {
  const Checker checker(config, index, instruction);
  const bool moves_data = instruction.transfer.x_size > 0;
  checker.check_opcode();
  checker.check_operation();
  if (moves_data) checker.check_memory();
  checker.check_neighbours();
  checker.check_micro_op_range();
  if (moves_data) checker.check_rectangle(window_bytes);
}

void check_indices(const Config& config, int64_t index, const Instruction& instruction, MicroOp largest) {
  const Loops& loops = instruction.loops;
  if (loops.steps() == 0) return;
  const auto last = [&](int64_t field, int64_t outer_factor, int64_t inner_factor) {
    return field + (loops.iter_out - 1) * outer_factor + (loops.iter_in - 1) * inner_factor;
  };

  const Checker checker(config, index, instruction);
  checker.check_index(Memory::kAcc, last(largest.dst, loops.dst_out, loops.dst_in));
  if (source_rows(instruction) == 0) return;
  checker.check_index(instruction.is_gemm() ? Memory::kInp : Memory::kAcc,
                      last(largest.src, loops.src_out, loops.src_in) + source_rows(instruction) - 1);
  if (instruction.depthwise) {
    checker.check_index(Memory::kWgt, loops.wgt_out + last(largest.wgt, 0, loops.wgt_in) / config.block_in());
  } else if (instruction.is_gemm()) {
    checker.check_index(Memory::kWgt, last(largest.wgt, loops.wgt_out, loops.wgt_in));
  }
}

MicroOp largest_fields(std::span<const MicroOp> micro_ops) {
  MicroOp largest;
  for (const auto& [dst, src, wgt] : micro_ops) {
    largest = {std::max(largest.dst, dst), std::max(largest.src, src), std::max(largest.wgt, wgt)};
  }
  return largest;
}

int source_rows(const Instruction& instruction) {
  if (instruction.is_gemm()) return instruction.reset ? 0 : 1;
  const AluOperands& operands = alu_operation(instruction.operation).operands;
  return instruction.use_imm && operands.immediate == AluImmediate::kReplacesSource ? 0
                                                                                    : operands.source_rows;
}

int table_elements(const Instruction& instruction) {
  return instruction.opcode == Opcode::kAlu ? alu_operation(instruction.operation).operands.table_elements
                                            : 0;
}

}  // namespace vtakit
