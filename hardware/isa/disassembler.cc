#include "hardware/isa/disassembler.h"

#include <fmt/core.h>

#include <vector>

#include "hardware/isa/array_mode.h"
#include "support/text.h"

namespace vtakit {
namespace {

template <typename Enum>
std::string name_or_number(std::string_view kind, Enum value) {
  const std::string_view name = name_of(value);
  return name == "?" ? fmt::format("{}={}", kind, static_cast<int>(value)) : std::string(name);
}

std::string describe(const Transfer& transfer) {
  const std::string memory = name_or_number("memory", transfer.memory);
  if (transfer.x_size == 0) return memory + " nothing";
  std::string text = fmt::format("{} sram={} dram={} size={}x{} stride={}", memory, transfer.sram_base,
                                 transfer.dram_base, transfer.y_size, transfer.x_size, transfer.x_stride);
  if (transfer.is_padded()) {
    text += fmt::format(" pad={},{},{},{}", transfer.y_pad_before, transfer.y_pad_after,
                        transfer.x_pad_before, transfer.x_pad_after);
  }
  return text;
}

std::string describe(const Loops& loops) {
  return fmt::format("uops={}..{} loops={}x{} dst={},{} src={},{}", loops.uop_begin, loops.uop_end,
                     loops.iter_out, loops.iter_in, loops.dst_out, loops.dst_in, loops.src_out, loops.src_in);
}

std::string describe(const ArrayMode& mode) {
  std::string text;
  if (mode.window) text += " window";
  if (mode.maximum) text += " maximum";
  if (mode.requantize) {
    text += fmt::format(" requantize scale={}+{} offset={}", mode.first_scale,
                        mode.scale_by_outer ? "outer" : "run", mode.offset);
  }
  if (mode.residual) text += fmt::format(" residual={}", mode.residual_factor);
  if (mode.one_sample) text += fmt::format(" sample={}", mode.sample);
  return text.empty() ? " plain" : text;
}

std::string describe_operands(const Instruction& i) {
  switch (i.opcode) {
    case Opcode::kLoad:
    case Opcode::kStore: return " " + describe(i.transfer);
    case Opcode::kGemm:
    case Opcode::kGemmX:
      return fmt::format("{}{}{} {} wgt={},{}", i.reset ? " reset" : "", i.depthwise ? " depthwise" : "",
                         i.overwrite ? " overwrite" : "", describe(i.loops), i.loops.wgt_out, i.loops.wgt_in);
    case Opcode::kAlu: {
      const bool has_imm =
          i.use_imm || alu_operation(i.operation).operands.immediate == AluImmediate::kOperand;
      return fmt::format(" {} {}{}", name_or_number("operation", i.operation), describe(i.loops),
                         has_imm ? fmt::format(" imm={}", i.imm) : "");
    }
    case Opcode::kSet:
      if (i.setting == Setting::kMode) return " MODE" + describe(ArrayMode::from_values(i.values));
      return fmt::format(" {} {}{}", name_or_number("setting", i.setting), i.values[0],
                         i.setting != Setting::kClamp ? "" : fmt::format(",{}", i.values[1]));
    default: return "";
  }
}

}  // namespace

std::string disassemble(const Instruction& instruction) {
  std::vector<std::string> tokens;
  if (instruction.pop_prev) tokens.emplace_back("pop_prev");
  if (instruction.pop_next) tokens.emplace_back("pop_next");
  if (instruction.push_prev) tokens.emplace_back("push_prev");
  if (instruction.push_next) tokens.emplace_back("push_next");
  return name_or_number("opcode", instruction.opcode) + describe_operands(instruction) +
         (tokens.empty() ? "" : " [" + join(tokens, " ") + "]");
}

std::string disassemble(std::span<const Instruction> program) {
  std::string text;
  for (size_t index = 0; index < program.size(); ++index) {
    text +=
        fmt::format("{:6} {:8}{}\n", index, name_of(unit_of(program[index])), disassemble(program[index]));
  }
  return text;
}

}  // namespace vtakit
