// What instructions compute, as the PTX ISA's manual defines it.
#include <algorithm>
#include <bit>
#include <cmath>

#include "ptx.h"
#include "support/error.h"

namespace vtakit::cuda_double {
namespace {

template <typename Real>
using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;

template <typename Real>
Real real_from(uint64_t bits) {
  return std::bit_cast<Real>(static_cast<Bits<Real>>(bits));
}
template <typename Real>
uint64_t bits_of(Real value) {
  return std::bit_cast<Bits<Real>>(value);
}

template <typename T>
bool holds(const Instruction& comparison, T a, T b) {
  return (comparison.outcomes & (a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered)) != 0;
}

template <typename Real>
uint64_t compute_real(const Instruction& instruction, Real a, Real b, Real c) {
  switch (instruction.opcode) {
    case Opcode::kCompare: return holds(instruction, a, b) ? 1 : 0;
    case Opcode::kAdd: return bits_of(a + b);
    case Opcode::kSub: return bits_of(a - b);
    case Opcode::kMul: return bits_of(a * b);
    case Opcode::kMulAdd: return bits_of(std::fma(a, b, c));
    case Opcode::kDiv: return bits_of(a / b);
    case Opcode::kMin: return bits_of(std::fmin(a, b));
    case Opcode::kMax: return bits_of(std::fmax(a, b));
    case Opcode::kAbs: return bits_of(std::abs(a));
    case Opcode::kNeg: return bits_of(-a);
    case Opcode::kSqrt: return bits_of(std::sqrt(a));
    case Opcode::kReciprocal: return bits_of(1 / a);
    case Opcode::kCopySign: return bits_of(std::copysign(b, a));
    default: fail("an instruction is not defined on floats");
  }
}

double rounded(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::kNearest: return std::nearbyint(value);
    case Rounding::kZero: return std::trunc(value);
    case Rounding::kDown: return std::floor(value);
    case Rounding::kUp: return std::ceil(value);
    default: return value;
  }
}

uint64_t real_bits(Type type, auto value) {
  return type.bits == 32 ? bits_of(static_cast<float>(value)) : bits_of(static_cast<double>(value));
}

// A float saturates. What a NaN gives differs by type, so here it gives something that no kernel could want.
uint64_t convert(const Instruction& instruction, uint64_t bits) {
  const Type from = instruction.source;
  const Type to = instruction.type;
  if (from.kind != 'f') {
    bits = extend(bits, from);
    if (to.kind != 'f') return extend(bits, to);
    return from.kind == 's' ? real_bits(to, static_cast<int64_t>(bits)) : real_bits(to, bits);
  }
  const double value =
      rounded(from.bits == 32 ? real_from<float>(bits) : real_from<double>(bits), instruction.rounding);
  if (to.kind == 'f') return real_bits(to, value);
  if (std::isnan(value)) return extend(0x5555'5555'5555'5555, to);
  const __int128 above = __int128{1} << (to.bits - (to.kind == 's' ? 1 : 0));
  return std::clamp(static_cast<__int128>(std::clamp(value, -0x1p65, 0x1p65)), to.kind == 's' ? -above : 0,
                    above - 1);
}

uint64_t low_mask(uint64_t bits) { return bits >= 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1; }

uint64_t extract_bits(Type type, uint64_t value, uint64_t first, uint64_t count) {
  if (count == 0) return 0;
  first = std::min<uint64_t>(first, 63);
  const uint64_t shifted = type.kind == 's' ? static_cast<int64_t>(value) >> first : value >> first;
  return extend(shifted, {type.kind, static_cast<int>(std::min<uint64_t>(count, 64))});
}

uint64_t permute_bytes(uint64_t bytes, uint64_t selectors) {
  uint64_t result = 0;
  for (int place = 0; place < 4; ++place, selectors >>= 4) {
    const auto byte = static_cast<int8_t>(bytes >> 8 * (selectors & 7));
    result |= uint64_t{static_cast<uint8_t>((selectors & 8) != 0 ? byte >> 7 : byte)} << 8 * place;
  }
  return result;
}

// A result's bits above its type are arbitrary, since every reader extends what it takes.
uint64_t compute_integer(const Instruction& instruction, uint64_t raw_a, uint64_t raw_b, uint64_t c,
                         uint64_t d) {
  const Type type = instruction.type;
  const uint64_t a = extend(raw_a, type);
  const uint64_t b = extend(raw_b, type);
  const auto exact = [&](uint64_t bits) {
    return type.kind == 's' ? __int128{static_cast<int64_t>(bits)} : __int128{bits};
  };
  const auto product = [&]() -> uint64_t {
    if (instruction.part != Part::kHigh) return a * b;
    return static_cast<unsigned __int128>(exact(a)) * exact(b) >> type.bits;
  };
  const auto places = static_cast<uint32_t>(raw_b);
  switch (instruction.opcode) {
    case Opcode::kCompare: return holds(instruction, exact(a), exact(b)) ? 1 : 0;
    case Opcode::kAdd: return a + b;
    case Opcode::kSub: return a - b;
    case Opcode::kMul: return product();
    case Opcode::kMulAdd: return product() + c;
    case Opcode::kDiv:
    case Opcode::kRem:
      require(b != 0, "an integer is divided by zero, for which PTX specifies no result");
      return instruction.opcode == Opcode::kDiv ? exact(a) / exact(b) : exact(a) % exact(b);
    case Opcode::kMin: return exact(a) < exact(b) ? a : b;
    case Opcode::kMax: return exact(a) < exact(b) ? b : a;
    case Opcode::kAbs: return exact(a) < 0 ? -a : a;
    case Opcode::kNeg: return -a;
    case Opcode::kAnd: return a & b;
    case Opcode::kOr: return a | b;
    case Opcode::kXor: return a ^ b;
    case Opcode::kNot: return ~a;
    case Opcode::kShiftLeft: return places < 64 ? a << places : 0;
    case Opcode::kShiftRight: return exact(a) >> std::min(places, 64U);
    case Opcode::kExtractBits: return extract_bits(type, a, raw_b & 0xff, c & 0xff);
    case Opcode::kInsertBits: {
      const uint64_t first = std::min<uint64_t>(c & 0xff, 63);
      const uint64_t field = low_mask(d & 0xff) << first;
      return (b & ~field) | (a << first & field);
    }
    case Opcode::kPermuteBytes: return permute_bytes(b << 32 | a, c);
    default: fail("an instruction is not defined on integers");
  }
}

}  // namespace

uint64_t compute(const Instruction& instruction, const uint64_t* registers) {
  const auto operand = [&](int position) { return registers[instruction.operands[position]]; };
  const uint64_t a = operand(1);
  const uint64_t b = operand(2);
  const uint64_t c = operand(3);
  const Type type = instruction.type;
  switch (instruction.opcode) {
    case Opcode::kMove: return a;
    case Opcode::kPack: return b << type.bits / 2 | (a & low_mask(type.bits / 2));
    case Opcode::kSelect: return (c & 1) != 0 ? a : b;
    case Opcode::kConvert: return convert(instruction, a);
    default: break;
  }
  if (type.kind != 'f') return compute_integer(instruction, a, b, c, operand(4));
  return type.bits == 32
             ? compute_real(instruction, real_from<float>(a), real_from<float>(b), real_from<float>(c))
             : compute_real(instruction, real_from<double>(a), real_from<double>(b), real_from<double>(c));
}

}  // namespace vtakit::cuda_double
