// The ALU's operations, one row each. Their encoding and legality, the simulator, the timing model, the
// random programs, the resource estimate, the RTL's package, Python's names and the manual's table all come
// from here. docs/extending.md adds a row.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "hardware/config/config.h"

namespace vtakit {

// A decoded instruction may hold a number that is not listed.
enum class AluOp : uint8_t {
  kMin = 0,
  kMax = 1,
  kAdd = 2,
  kShr = 3,
  kMul = 4,
  kRequant = 5,
  kLookup = 6,
  kInterpolate = 7,
  kCopy = 8,
  kSpread = 9,
  kReduceSum = 10,
  kReduceMax = 11,
  kReduceMin = 12,
  kReduceSquares = 13,
};

// What one lane sees in one step. Whatever the operation's AluOperands leave out is unspecified.
struct AluInputs {
  int32_t dst;
  int32_t a;  // acc[src], or the immediate that replaces it
  int32_t b;  // acc[src + 1]
  int32_t imm;
  int32_t low;  // the bounds of SET CLAMP
  int32_t high;
  const int8_t* table;
};

enum class AluImmediate : uint8_t {
  kUnused,
  kReplacesSource,  // where `use_imm` is set
  kOperand,         // whatever `use_imm` holds
};

// What a step reads beside its `dst` row.
struct AluOperands {
  int source_rows = 0;  // from `src` on; at most two
  AluImmediate immediate = AluImmediate::kUnused;
  int table_elements = 0;  // from the first on
};

inline constexpr AluOperands kRowOrImmediate{.source_rows = 1, .immediate = AluImmediate::kReplacesSource};

// Where the values that an operation computes, one in each lane, go.
enum class AluFlow : uint8_t {
  kUpdate,  // Each replaces its own lane of `dst`. Only this kind reads `dst`.
  kCopy,    // Each goes to its own lane.
  kSpread,  // That of the lane which the inner counter picks goes to all lanes.
  kReduce,  // They are combined, over all micro-ops, into the lane which the inner counter picks.
};

// What an operation adds to each lane on a Xilinx 7-series FPGA. The logic of the base operations is shared,
// and counts as the lane's own.
struct AluCost {
  int luts = 0;
  int flip_flops = 0;
  int dsps = 0;
};

struct AluOperation {
  AluOp number;
  std::string_view name;
  ExtensionFlag extension = nullptr;  // none in the base ISA
  AluOperands operands;
  int stages = 2;  // the registers that a step passes between reading ACC and writing it: 2, 6 or 8
  AluCost cost;
  std::string_view meaning;  // in Markdown, for docs/isa.md
  int32_t (*compute)(const AluInputs&) = nullptr;
  AluFlow flow = AluFlow::kUpdate;
  int32_t (*combine)(int32_t, int32_t) = nullptr;  // of a reduction

  constexpr bool reads_dst() const { return flow == AluFlow::kUpdate; }
  constexpr bool exists_with(const Extensions& on) const { return extension == nullptr || on.*extension; }
};

// A lane of REQUANT's scale row holds an unsigned multiplier, and above it a right shift.
inline constexpr int kRequantMultiplierBits = 16;
inline constexpr int kRequantShiftBits = 6;

// An element of TABLE is four of LOOKUP's entries, or one of INTERPOLATE's segments: a 16-bit value, and
// above it a 16-bit slope. A segment spans 2^kSegmentBits arguments.
inline constexpr int kLookupElements = 64;
inline constexpr int kSegments = 256;
inline constexpr int kSegmentBits = 16;

namespace alu_arithmetic {

constexpr int32_t add(uint32_t a, uint32_t b) { return static_cast<int32_t>(a + b); }
constexpr int32_t multiply(uint32_t a, uint32_t b) { return static_cast<int32_t>(a * b); }

constexpr int32_t shift_right(int32_t value, int32_t amount) {
  if (amount <= -32) return 0;
  return amount >= 0 ? value >> std::min(amount, 31) : value << -amount;
}

// value / 2^shift to the nearest integer, ties to even.
constexpr int64_t round_shifted(int64_t value, int shift) {
  if (shift == 0) return value;
  const int64_t below = value >> shift;
  const uint64_t remainder = static_cast<uint64_t>(value) % (uint64_t{1} << shift);
  const uint64_t half = uint64_t{1} << (shift - 1);
  return remainder > half || (remainder == half && below % 2 != 0) ? below + 1 : below;
}

constexpr int32_t clamp(int64_t value, const AluInputs& in) {
  return static_cast<int32_t>(std::min<int64_t>(std::max<int64_t>(value, in.low), in.high));
}

constexpr int32_t requantize(const AluInputs& in) {
  const int64_t multiplier = in.b & ((1 << kRequantMultiplierBits) - 1);
  const int shift = in.b >> kRequantMultiplierBits & ((1 << kRequantShiftBits) - 1);
  return clamp(round_shifted(add(in.dst, in.a) * multiplier, shift) + in.imm, in);
}

constexpr int32_t interpolate(const AluInputs& in) {
  const int segment = std::min(std::max(in.dst >> kSegmentBits, 0), kSegments - 1);
  const auto int16_at = [&](int byte) { return in.table[byte + 1] * 256 + (in.table[byte] & 255); };
  const int64_t offset = in.dst - (segment << kSegmentBits);
  const int shift = in.imm & ((1 << kRequantShiftBits) - 1);
  return clamp(round_shifted(offset * int16_at(4 * segment + 2), shift) + int16_at(4 * segment), in);
}

constexpr int32_t source(const AluInputs& in) { return in.a; }

constexpr int32_t square(const AluInputs& in) {
  const int32_t low_half = static_cast<int16_t>(in.a);
  return low_half * low_half >> (in.imm & 31);
}

}  // namespace alu_arithmetic

// In the order of their numbers, which never change once released.
inline constexpr std::array kAluOperations{
    AluOperation{.number = AluOp::kMin,
                 .name = "MIN",
                 .operands = kRowOrImmediate,
                 .meaning = "`min(dst, a)`",
                 .compute = [](const AluInputs& in) { return std::min(in.dst, in.a); }},
    AluOperation{.number = AluOp::kMax,
                 .name = "MAX",
                 .operands = kRowOrImmediate,
                 .meaning = "`max(dst, a)`",
                 .compute = [](const AluInputs& in) { return std::max(in.dst, in.a); }},
    AluOperation{.number = AluOp::kAdd,
                 .name = "ADD",
                 .operands = kRowOrImmediate,
                 .meaning = "The low 32 bits of `dst + a`",
                 .compute = [](const AluInputs& in) { return alu_arithmetic::add(in.dst, in.a); }},
    AluOperation{.number = AluOp::kShr,
                 .name = "SHR",
                 .operands = kRowOrImmediate,
                 .stages = 6,
                 .meaning =
                     "`dst >> a`, arithmetic; a negative amount shifts left. By 32 or more, a right shift "
                     "leaves the sign and a left shift zero.",
                 .compute = [](const AluInputs& in) { return alu_arithmetic::shift_right(in.dst, in.a); }},
    AluOperation{.number = AluOp::kMul,
                 .name = "MUL",
                 .operands = kRowOrImmediate,
                 .stages = 6,
                 .cost = {.dsps = 3},
                 .meaning = "The low 32 bits of `dst * a`",
                 .compute = [](const AluInputs& in) { return alu_arithmetic::multiply(in.dst, in.a); }},
    AluOperation{.number = AluOp::kRequant,
                 .name = "REQUANT",
                 .extension = &Extensions::requantize,
                 .operands = {.source_rows = 2, .immediate = AluImmediate::kOperand},
                 .stages = 8,
                 .cost = {.luts = 312, .flip_flops = 98},
                 .meaning =
                     "`min(max(round((dst + a) * multiplier / 2^shift) + imm, low), high)`. `b` holds the "
                     "unsigned `multiplier` in bits 0 to 15, and `shift` in bits 16 to 21. `dst + a` wraps "
                     "to 32 bits; the rest is exact, and ties round to even.",
                 .compute = alu_arithmetic::requantize},
    AluOperation{.number = AluOp::kLookup,
                 .name = "LOOKUP",
                 .extension = &Extensions::lookup,
                 .operands = {.table_elements = kLookupElements},
                 .cost = {.luts = 113, .flip_flops = 12},
                 .meaning = "`table[dst mod 256]`, sign-extended",
                 .compute = [](const AluInputs& in) { return int32_t{in.table[in.dst & 255]}; }},
    AluOperation{.number = AluOp::kInterpolate,
                 .name = "INTERPOLATE",
                 .extension = &Extensions::interpolate,
                 .operands = {.immediate = AluImmediate::kOperand, .table_elements = kSegments},
                 .stages = 8,
                 .cost = {.luts = 247, .flip_flops = 5},
                 .meaning =
                     "`min(max(round((dst - i * 2^16) * slope[i] / 2^(imm mod 64)) + value[i], low), high)`, "
                     "where `i` is `min(max(dst >> 16, 0), 255)`. It is exact, and ties round to even.",
                 .compute = alu_arithmetic::interpolate},
    AluOperation{.number = AluOp::kCopy,
                 .name = "COPY",
                 .extension = &Extensions::reduce,
                 .operands = {.source_rows = 1},
                 .meaning = "`a`",
                 .compute = alu_arithmetic::source,
                 .flow = AluFlow::kCopy},
    AluOperation{.number = AluOp::kSpread,
                 .name = "SPREAD",
                 .extension = &Extensions::reduce,
                 .operands = {.source_rows = 1},
                 .stages = 8,
                 .meaning = "The `a` of lane `inner mod block_out`",
                 .compute = alu_arithmetic::source,
                 .flow = AluFlow::kSpread},
    AluOperation{.number = AluOp::kReduceSum,
                 .name = "REDUCE_SUM",
                 .extension = &Extensions::reduce,
                 .operands = {.source_rows = 1},
                 .stages = 8,
                 .cost = {.luts = 170, .flip_flops = 66},
                 .meaning = "A [reduction](#reductions): the low 32 bits of the sum of `a`",
                 .compute = alu_arithmetic::source,
                 .flow = AluFlow::kReduce,
                 .combine = [](int32_t a, int32_t b) { return alu_arithmetic::add(a, b); }},
    AluOperation{.number = AluOp::kReduceMax,
                 .name = "REDUCE_MAX",
                 .extension = &Extensions::reduce,
                 .operands = {.source_rows = 1},
                 .stages = 8,
                 .meaning = "The largest `a`",
                 .compute = alu_arithmetic::source,
                 .flow = AluFlow::kReduce,
                 .combine = [](int32_t a, int32_t b) { return std::max(a, b); }},
    AluOperation{.number = AluOp::kReduceMin,
                 .name = "REDUCE_MIN",
                 .extension = &Extensions::reduce,
                 .operands = {.source_rows = 1},
                 .stages = 8,
                 .meaning = "The least `a`",
                 .compute = alu_arithmetic::source,
                 .flow = AluFlow::kReduce,
                 .combine = [](int32_t a, int32_t b) { return std::min(a, b); }},
    AluOperation{.number = AluOp::kReduceSquares,
                 .name = "REDUCE_SQUARES",
                 .extension = &Extensions::reduce,
                 .operands = {.source_rows = 1, .immediate = AluImmediate::kOperand},
                 .stages = 8,
                 .meaning = "The low 32 bits of the sum of `x * x >> (imm mod 32)`, where `x` is the low 16 "
                            "bits of `a`, signed",
                 .compute = alu_arithmetic::square,
                 .flow = AluFlow::kReduce,
                 .combine = [](int32_t a, int32_t b) { return alu_arithmetic::add(a, b); }},
};

static_assert(std::ranges::all_of(kAluOperations, [](const AluOperation& row) {
  return static_cast<int>(row.number) == &row - kAluOperations.data() && row.operands.source_rows <= 2;
}));

constexpr bool is_listed(AluOp number) { return static_cast<size_t>(number) < kAluOperations.size(); }

// What the disassembler and the timing model assume of a number that is not listed. It never runs.
inline constexpr AluOperation kUnlistedAluOperation{.name = "?", .operands = kRowOrImmediate};

constexpr const AluOperation& alu_operation(AluOp number) {
  return is_listed(number) ? kAluOperations[static_cast<size_t>(number)] : kUnlistedAluOperation;
}

}  // namespace vtakit
