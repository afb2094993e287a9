// PTX, decoded: the part of it that LLVM writes for kernels without calls. Anything else is refused.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace vtakit::cuda_double {

struct Type {
  char kind = 'b';  // 'b', 'u', 's' or 'f'. A predicate is one bit.
  int bits = 0;
};

// clang-format off
enum class Opcode : uint8_t {
  kLoad, kStore, kExchange, kBranch, kBarrier, kReturn, kUnpack,
  kMove, kPack, kSelect, kCompare, kConvert,
  kAdd, kSub, kMul, kMulAdd, kDiv, kRem, kMin, kMax, kAbs, kNeg, kSqrt, kReciprocal, kCopySign,
  kAnd, kOr, kXor, kNot, kShiftLeft, kShiftRight, kExtractBits, kInsertBits, kPermuteBytes,
};
// clang-format on

enum class Space : uint8_t { kGeneric, kGlobal, kShared, kLocal, kParameter };
// The part of an integer product that is kept.
enum class Part : uint8_t { kLow, kHigh, kWide };
enum class Rounding : uint8_t { kNone, kNearest, kZero, kDown, kUp };  // To an integer.
// A comparison is the set of these for which it holds.
enum Outcome : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

// An address names a region and a place in it. Bit 55 makes it one that no host has.
struct Address {
  static constexpr int kOffsetBits = 34;
  static constexpr int kRegionBits = 21;

  static uint64_t of(Space space, uint64_t region) {
    return uint64_t{static_cast<uint8_t>(space)} << 56 | uint64_t{1} << 55 | region << kOffsetBits;
  }

  Space space() const { return static_cast<Space>((bits >> 55 & 1) != 0 ? bits >> 56 : 0); }
  uint64_t region() const { return bits >> kOffsetBits & ((1 << kRegionBits) - 1); }
  uint64_t offset() const { return bits & ((uint64_t{1} << kOffsetBits) - 1); }

  uint64_t bits;
};

// Operands are positions in a thread's registers, which also hold the literals.
struct Instruction {
  Opcode opcode;
  Type type;
  Type source;  // Of a conversion.
  Space space = Space::kGeneric;
  Part part = Part::kLow;
  Rounding rounding = Rounding::kNone;
  uint8_t outcomes = 0;
  uint8_t lanes = 1;  // Of a load or a store, whose address is operand 0.
  bool runs_if = true;
  uint32_t guard = 0;
  std::array<uint32_t, 5> operands{};
  int64_t immediate = 0;  // An address's offset, or a branch's target.
};

// The first registers. A guard that always holds, then %tid and %ctaid.
enum Register : uint8_t { kTrue = 0, kThreadX = 1, kBlockX = kThreadX + 3, kFirstFree = kBlockX + 3 };

struct Entry {
  std::vector<Instruction> code;
  std::vector<uint64_t> registers;  // As they start.
  // The sizes of each space's regions.
  std::vector<int64_t> parameter_bytes;
  std::vector<int64_t> shared_bytes;
  std::vector<int64_t> local_bytes;
  std::array<int64_t, 3> required_block{};
};

struct Program {
  int target = 0;  // 75 for sm_75.
  std::map<std::string, Entry, std::less<>> entries;
};

Program parse_ptx(std::string_view text);

// The result of an instruction from kMove on.
uint64_t compute(const Instruction& instruction, const uint64_t* registers);

// The low bits of `value` as `type` has them, extended to 64.
inline uint64_t extend(uint64_t value, Type type) {
  const int spare = 64 - type.bits;
  return type.kind == 's' ? static_cast<int64_t>(value << spare) >> spare : value << spare >> spare;
}

}  // namespace vtakit::cuda_double
