// Instructions and micro-ops as plain values. hardware/isa/encoding.h turns them into bytes; docs/isa.md says
// what they do.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "hardware/config/config.h"
#include "hardware/isa/alu.h"

namespace vtakit {

// A decoded instruction may hold numbers that these enums do not list.
enum class Opcode : uint8_t { kLoad = 0, kStore = 1, kGemm = 2, kFinish = 3, kAlu = 4, kSet = 5, kGemmX = 6 };
enum class Setting : uint8_t { kPadValue = 0, kClamp = 1, kMode = 2, kInterleaveInp = 3, kInterleaveOut = 4 };

// The three modules, in the order that "prev" and "next" follow.
enum class Unit : uint8_t { kLoad, kCompute, kStore };
inline constexpr int kUnitCount = 3;

// LOAD and STORE. Everything counts elements.
struct Transfer {
  Memory memory = Memory::kUop;
  int64_t sram_base = 0;
  int64_t dram_base = 0;
  int64_t y_size = 0;
  int64_t x_size = 0;
  int64_t x_stride = 0;
  int64_t y_pad_before = 0;
  int64_t y_pad_after = 0;
  int64_t x_pad_before = 0;
  int64_t x_pad_after = 0;

  int64_t padded_width() const { return x_pad_before + x_size + x_pad_after; }
  int64_t padded_height() const { return y_pad_before + y_size + y_pad_after; }
  bool is_padded() const { return padded_width() != x_size || padded_height() != y_size; }
  // What a LOAD writes to its buffer.
  int64_t padded_elements() const { return padded_height() * padded_width(); }
  // From `dram_base` to the end of the last row, with the gaps between rows.
  int64_t dram_elements() const { return y_size == 0 ? 0 : (y_size - 1) * x_stride + x_size; }
  bool operator==(const Transfer&) const = default;
};

// GEMM, GEMMX and ALU: two counters around a run of micro-ops, and what each adds to the three indices.
struct Loops {
  int64_t uop_begin = 0;
  int64_t uop_end = 0;
  int64_t iter_out = 0;
  int64_t iter_in = 0;
  int64_t dst_out = 0;
  int64_t dst_in = 0;
  int64_t src_out = 0;
  int64_t src_in = 0;
  int64_t wgt_out = 0;  // In depthwise mode this is no factor: it is the WGT element that indices start at.
  int64_t wgt_in = 0;

  int64_t steps() const { return iter_out * iter_in * (uop_end - uop_begin); }
  bool operator==(const Loops&) const = default;
};

// Members that the opcode does not use stay zero.
struct Instruction {
  Opcode opcode = Opcode::kFinish;
  bool pop_prev = false;
  bool pop_next = false;
  bool push_prev = false;
  bool push_next = false;

  Transfer transfer;
  Loops loops;

  bool reset = false;      // GEMM; ALU carries the bit and ignores it
  bool depthwise = false;  // GEMMX
  bool overwrite = false;  // GEMMX

  AluOp operation = AluOp::kMin;
  bool use_imm = false;
  int64_t imm = 0;

  Setting setting = Setting::kPadValue;  // SET
  std::array<int64_t, 2> values{};

  bool is_gemm() const { return opcode == Opcode::kGemm || opcode == Opcode::kGemmX; }
  bool operator==(const Instruction&) const = default;
};

struct MicroOp {
  int32_t dst = 0;
  int32_t src = 0;
  int32_t wgt = 0;

  auto operator<=>(const MicroOp&) const = default;
};

// A micro-op's field widths, from bit 0 upwards.
struct MicroOpLayout {
  int dst_bits;
  int src_bits;
  int wgt_bits;

  int total_bits() const { return dst_bits + src_bits + wgt_bits; }
};

MicroOpLayout micro_op_layout(const Config& config);

// STORE takes these memories, and LOAD the others.
constexpr bool is_stored(Memory memory) {
  return memory == Memory::kOut || memory == Memory::kOutLow || memory == Memory::kOutHigh;
}

// In DRAM, an element of these is one row or one column of a WGT element.
constexpr bool is_gathered(Memory memory) {
  return memory == Memory::kWgtRows || memory == Memory::kWgtColumns;
}

// Some memories are only another form, in DRAM, of what ACC or WGT holds.
constexpr Memory buffer_of(Memory memory) {
  if (is_stored(memory) || memory == Memory::kAcc8Bit) return Memory::kAcc;
  return memory == Memory::kWgt4Bit || is_gathered(memory) ? Memory::kWgt : memory;
}

// How many elements of its buffer a LOAD writes, from `sram_base` on.
int64_t buffer_elements(const Config& config, const Transfer& load);

// A STORE writes the low byte of `(lane >> stored_shift) ^ stored_flip`. The array multiplies signed bytes
// only, which is why OUT_LOW moves its byte from 0..255 to -128..127.
constexpr int stored_shift(Memory memory) { return memory == Memory::kOutHigh ? 8 : 0; }
constexpr int stored_flip(Memory memory) { return memory == Memory::kOutLow ? 128 : 0; }

// The extensions of which any one makes a number known. There are none for a number of the base ISA.
std::span<const ExtensionFlag> extensions_of(Opcode opcode);
std::span<const ExtensionFlag> extensions_of(Memory memory);
std::span<const ExtensionFlag> extensions_of(Setting setting);
std::span<const ExtensionFlag> extensions_of(AluOp operation);

// The module that runs an instruction. Unknown opcodes go to compute.
Unit unit_of(const Instruction& instruction);

// The manual's names, such as "LOAD" and "ACC_8BIT"; "?" for a number that has none.
std::string_view name_of(Opcode opcode);
std::string_view name_of(Memory memory);
std::string_view name_of(AluOp operation);
std::string_view name_of(Setting setting);
std::string_view name_of(Unit unit);

template <typename Enum>
bool is_known(Enum number, const Extensions& on) {
  const std::span<const ExtensionFlag> extensions = extensions_of(number);
  if (extensions.empty()) return name_of(number) != "?";
  return std::ranges::any_of(extensions, [&](ExtensionFlag extension) { return on.*extension; });
}

// The values of one of those enums that have a name. They count up from zero.
template <typename Enum>
std::vector<Enum> named_values() {
  std::vector<Enum> values;
  while (name_of(static_cast<Enum>(values.size())) != "?") values.push_back(static_cast<Enum>(values.size()));
  return values;
}

}  // namespace vtakit
