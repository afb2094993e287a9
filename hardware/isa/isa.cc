#include "hardware/isa/isa.h"

#include <algorithm>
#include <initializer_list>

namespace vtakit {
namespace {

template <typename Enum>
std::string_view pick(Enum value, std::initializer_list<std::string_view> names) {
  const auto index = static_cast<size_t>(value);
  return index < names.size() ? names.begin()[index] : "?";
}

}  // namespace

MicroOpLayout micro_op_layout(const Config& config) {
  const int acc_bits = config.log_depth(Memory::kAcc);
  return {acc_bits, std::max(acc_bits, config.log_depth(Memory::kInp)), config.log_depth(Memory::kWgt)};
}

std::span<const ExtensionFlag> extensions_of(Opcode opcode) {
  static constexpr std::array kOfSet{&Extensions::requantize, &Extensions::pad_value};
  static constexpr std::array kOfGemmX{&Extensions::overwrite, &Extensions::depthwise};
  switch (opcode) {
    case Opcode::kSet: return kOfSet;
    case Opcode::kGemmX: return kOfGemmX;
    default: return {};
  }
}

bool is_known(Opcode opcode, const Extensions& on) {
  const std::span<const ExtensionFlag> extensions = extensions_of(opcode);
  if (extensions.empty()) return name_of(opcode) != "?";
  return std::ranges::any_of(extensions, [&](ExtensionFlag extension) { return on.*extension; });
}

Unit unit_of(const Instruction& instruction) {
  const Memory memory = instruction.transfer.memory;
  switch (instruction.opcode) {
    case Opcode::kLoad:
      return memory == Memory::kInp || memory == Memory::kWgt ? Unit::kLoad : Unit::kCompute;
    case Opcode::kSet: return instruction.setting == Setting::kPadValue ? Unit::kLoad : Unit::kCompute;
    case Opcode::kStore: return Unit::kStore;
    default: return Unit::kCompute;
  }
}

std::string_view name_of(Opcode opcode) {
  return pick(opcode, {"LOAD", "STORE", "GEMM", "FINISH", "ALU", "SET", "GEMMX"});
}

std::string_view name_of(Memory memory) {
  return pick(memory, {"UOP", "WGT", "INP", "ACC", "OUT", "ACC_8BIT", "TABLE"});
}

std::string_view name_of(AluOp operation) { return alu_operation(operation).name; }

std::string_view name_of(Setting setting) { return pick(setting, {"PAD_VALUE", "CLAMP"}); }

std::string_view name_of(Unit unit) { return pick(unit, {"load", "compute", "store"}); }

}  // namespace vtakit
