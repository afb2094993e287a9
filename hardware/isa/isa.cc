#include "hardware/isa/isa.h"

#include <algorithm>
#include <initializer_list>

#include "support/integers.h"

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

int64_t buffer_elements(const Config& config, const Transfer& load) {
  if (!is_gathered(load.memory)) return load.padded_elements();
  return ceil_div(load.padded_elements() * config.element_bytes(load.memory),
                  config.element_bytes(Memory::kWgt));
}

std::span<const ExtensionFlag> extensions_of(Opcode opcode) {
  switch (opcode) {
    case Opcode::kSet:
      return kAnyOf<&Extensions::requantize, &Extensions::pad_value, &Extensions::interpolate,
                    &Extensions::fused_requantize, &Extensions::fused_residual, &Extensions::sliding_window,
                    &Extensions::max_mode, &Extensions::gather_weights, &Extensions::interleave>;
    case Opcode::kGemmX:
      return kAnyOf<&Extensions::overwrite, &Extensions::depthwise, &Extensions::fused_requantize,
                    &Extensions::fused_residual, &Extensions::sliding_window, &Extensions::max_mode,
                    &Extensions::gather_weights>;
    default: return {};
  }
}

std::span<const ExtensionFlag> extensions_of(Memory memory) {
  switch (memory) {
    case Memory::kTable: return kAnyOf<&Extensions::lookup, &Extensions::interpolate>;
    case Memory::kWgt4Bit: return kAnyOf<&Extensions::packed_weights>;
    case Memory::kOutLow:
    case Memory::kOutHigh: return kAnyOf<&Extensions::wide_store>;
    case Memory::kScale: return kAnyOf<&Extensions::fused_requantize>;
    case Memory::kWgtRows:
    case Memory::kWgtColumns: return kAnyOf<&Extensions::gather_weights>;
    default: return {};
  }
}

std::span<const ExtensionFlag> extensions_of(Setting setting) {
  switch (setting) {
    case Setting::kPadValue: return kAnyOf<&Extensions::pad_value>;
    case Setting::kClamp:
      return kAnyOf<&Extensions::requantize, &Extensions::interpolate, &Extensions::fused_requantize>;
    case Setting::kMode:
      return kAnyOf<&Extensions::fused_requantize, &Extensions::fused_residual, &Extensions::sliding_window,
                    &Extensions::max_mode, &Extensions::gather_weights>;
    case Setting::kInterleaveInp:
    case Setting::kInterleaveOut: return kAnyOf<&Extensions::interleave>;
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
      if (instruction.transfer.x_size > 0 && (buffer_of(memory) == Memory::kWgt || memory == Memory::kScale))
        return Unit::kLoad;
      return memory == Memory::kInp || memory == Memory::kWgt ? Unit::kLoad : Unit::kCompute;
    case Opcode::kSet:
      switch (instruction.setting) {
        case Setting::kPadValue:
        case Setting::kInterleaveInp: return Unit::kLoad;
        case Setting::kInterleaveOut: return Unit::kStore;
        default: return Unit::kCompute;
      }
    case Opcode::kStore: return Unit::kStore;
    default: return Unit::kCompute;
  }
}

std::string_view name_of(Opcode opcode) {
  return pick(opcode, {"LOAD", "STORE", "GEMM", "FINISH", "ALU", "SET", "GEMMX"});
}

std::string_view name_of(Memory memory) {
  return pick(memory, {"UOP", "WGT", "INP", "ACC", "OUT", "ACC_8BIT", "TABLE", "WGT_4BIT", "OUT_LOW",
                       "OUT_HIGH", "SCALE", "WGT_ROWS", "WGT_COLUMNS"});
}

std::string_view name_of(AluOp operation) { return alu_operation(operation).name; }

std::string_view name_of(Setting setting) {
  return pick(setting, {"PAD_VALUE", "CLAMP", "MODE", "INTERLEAVE_INP", "INTERLEAVE_OUT"});
}

std::string_view name_of(Unit unit) { return pick(unit, {"load", "compute", "store"}); }

}  // namespace vtakit
