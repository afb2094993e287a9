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

template <ExtensionFlag... kFlags>
constexpr std::array kAnyOf{kFlags...};

}  // namespace

MicroOpLayout micro_op_layout(const Config& config) {
  const int acc_bits = config.log_depth(Memory::kAcc);
  return {acc_bits, std::max(acc_bits, config.log_depth(Memory::kInp)), config.log_depth(Memory::kWgt)};
}

std::span<const ExtensionFlag> extensions_of(Opcode opcode) {
  switch (opcode) {
    case Opcode::kSet:
      return kAnyOf<&Extensions::requantize, &Extensions::pad_value, &Extensions::interpolate>;
    case Opcode::kGemmX: return kAnyOf<&Extensions::overwrite, &Extensions::depthwise>;
    default: return {};
  }
}

std::span<const ExtensionFlag> extensions_of(Memory memory) {
  switch (memory) {
    case Memory::kTable: return kAnyOf<&Extensions::lookup, &Extensions::interpolate>;
    case Memory::kWgt4Bit: return kAnyOf<&Extensions::packed_weights>;
    case Memory::kOutLow:
    case Memory::kOutHigh: return kAnyOf<&Extensions::wide_store>;
    default: return {};
  }
}

std::span<const ExtensionFlag> extensions_of(Setting setting) {
  switch (setting) {
    case Setting::kPadValue: return kAnyOf<&Extensions::pad_value>;
    case Setting::kClamp: return kAnyOf<&Extensions::requantize, &Extensions::interpolate>;
  }
  return {};
}

std::span<const ExtensionFlag> extensions_of(AluOp operation) {
  const ExtensionFlag& extension = alu_operation(operation).extension;
  return {&extension, extension != nullptr ? 1U : 0U};
}

Unit unit_of(const Instruction& instruction) {
  const Memory memory = instruction.transfer.memory;
  switch (instruction.opcode) {
    case Opcode::kLoad:
      // The base ISA gives an empty LOAD to compute unless its id is INP or WGT, whatever else the id may
      // mean.
      if (memory == Memory::kWgt4Bit && instruction.transfer.x_size > 0) return Unit::kLoad;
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
  return pick(memory,
              {"UOP", "WGT", "INP", "ACC", "OUT", "ACC_8BIT", "TABLE", "WGT_4BIT", "OUT_LOW", "OUT_HIGH"});
}

std::string_view name_of(AluOp operation) { return alu_operation(operation).name; }

std::string_view name_of(Setting setting) { return pick(setting, {"PAD_VALUE", "CLAMP"}); }

std::string_view name_of(Unit unit) { return pick(unit, {"load", "compute", "store"}); }

}  // namespace vtakit
