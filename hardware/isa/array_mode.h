// What SET MODE holds: how later GEMMX instructions take their inputs, join their products and finish their
// rows. docs/isa.md defines each flag.
#pragma once

#include <array>
#include <cstdint>

#include "hardware/isa/isa.h"

namespace vtakit {

inline constexpr int kScaleElements = 64;
// A word of SCALE is one of REQUANT's, with this bit for the multiplier's sign.
inline constexpr int kScaleSignBit = kRequantMultiplierBits + kRequantShiftBits;
// A fused residual takes this many bits of what its row held.
inline constexpr int kResidualBits = 18;

// How many steps' inputs the sliding window holds.
constexpr int window_taps(int block_in) { return std::min(8, block_in / 2); }

struct ArrayMode {
  bool window = false;
  bool maximum = false;
  bool requantize = false;
  bool residual = false;
  bool scale_by_outer = false;
  int first_scale = 0;
  int offset = 0;           // signed, of 16 bits
  int residual_factor = 0;  // unsigned, of 16 bits
  bool one_sample = false;
  int sample = 0;

  static constexpr ArrayMode from_values(const std::array<int64_t, 2>& values) {
    const auto flag = [&](int bit) { return (values[0] >> bit & 1) != 0; };
    return {.window = flag(0),
            .maximum = flag(1),
            .requantize = flag(2),
            .residual = flag(3),
            .scale_by_outer = flag(4),
            .first_scale = static_cast<int>(values[0] >> 8 & (kScaleElements - 1)),
            .offset = static_cast<int16_t>(values[1]),
            .residual_factor = static_cast<uint16_t>(values[1] >> 16),
            .one_sample = flag(5),
            .sample = static_cast<int>(values[0] >> 16 & 7)};
  }

  constexpr std::array<int64_t, 2> to_values() const {
    const int flags = int{window} | int{maximum} << 1 | int{requantize} << 2 | int{residual} << 3 |
                      int{scale_by_outer} << 4 | int{one_sample} << 5;
    return {flags | first_scale << 8 | sample << 16, residual_factor << 16 | (offset & 0xffff)};
  }

  // The flags that take effect on an instruction.
  constexpr ArrayMode on(const Instruction& instruction) const {
    if (instruction.opcode != Opcode::kGemmX) return {};
    ArrayMode mode = *this;
    mode.window = window && !instruction.depthwise;
    mode.residual = residual && requantize;
    return mode;
  }

  // The element of SCALE that finishes a run of micro-ops, which are counted from 0.
  constexpr int64_t scale_element(int64_t outer, int64_t run) const {
    return (first_scale + (scale_by_outer ? outer : run)) % kScaleElements;
  }

  bool operator==(const ArrayMode&) const = default;
};

// For a multiplier from -2^16 to 2^16 - 1.
constexpr int32_t scale_word(int multiplier, int shift) {
  return (multiplier & ((1 << kRequantMultiplierBits) - 1)) | shift << kRequantMultiplierBits |
         int{multiplier < 0} << kScaleSignBit;
}

// What one lane of a run's row becomes. `old` is what it held before the run.
constexpr int32_t finish_lane(const ArrayMode& mode, int32_t sum, int32_t old, int32_t bias, int32_t word,
                              int32_t low, int32_t high) {
  const int64_t multiplier =
      (word & ((1 << kRequantMultiplierBits) - 1)) - ((word >> kScaleSignBit & 1) << kRequantMultiplierBits);
  const int shift = word >> kRequantMultiplierBits & ((1 << kRequantShiftBits) - 1);
  const int64_t kept = mode.residual ? old << (32 - kResidualBits) >> (32 - kResidualBits) : 0;
  const int64_t exact = alu_arithmetic::add(sum, bias) * multiplier + kept * mode.residual_factor;
  return alu_arithmetic::clamp(alu_arithmetic::round_shifted(exact, shift) + mode.offset,
                               {.low = low, .high = high});
}

}  // namespace vtakit
