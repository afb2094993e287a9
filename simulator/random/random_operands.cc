#include "simulator/random/random_operands.h"

#include <cstring>

#include "hardware/isa/array_mode.h"

namespace vtakit::random_programs {
namespace {

enum class Spread : uint8_t { kUniform, kExtreme, kSmall, kNonNegative };
enum class Words : uint8_t {
  kUniform,
  kExtreme,
  kShiftAmounts,
  kSums,
  kSegmentArguments,
  kScales,
  kSmallScales
};

int64_t random_byte(Dice& dice, Spread kind) {
  switch (kind) {
    case Spread::kUniform: return dice.between(-128, 127);
    case Spread::kExtreme: return dice.pick({-128, -128, 127});
    case Spread::kSmall: return dice.between(-3, 3);
    case Spread::kNonNegative: return dice.between(0, 127);
  }
  return 0;
}

int64_t random_word(Dice& dice, Words kind) {
  const auto scale = [&](int64_t multiplier, int64_t min_shift, int64_t max_shift) {
    return multiplier | dice.between(min_shift, max_shift) << kRequantMultiplierBits;
  };
  switch (kind) {
    case Words::kUniform: return dice.between(INT32_MIN, INT32_MAX);
    case Words::kExtreme: return dice.pick({INT32_MIN, INT32_MIN + 1, -1, 0, 1, INT32_MAX});
    case Words::kShiftAmounts: return dice.between(-40, 40);
    case Words::kSums: return dice.between(-(1 << 17), 1 << 17);
    case Words::kSegmentArguments:  // On every segment and a little past both ends, often at a round offset.
      return dice.between(-8, kSegments + 8) << kSegmentBits |
             (dice.one_in(2) ? dice.below(1 << kSegmentBits) : dice.pick({0, 1 << 14, 1 << 15, 65535}));
    case Words::kScales: return scale(dice.between(1 << 15, (1 << 16) - 1), 20, 42);
    case Words::kSmallScales: return scale(dice.between(0, 5), 0, 4);  // These often tie.
  }
  return 0;
}

// Each element's biases, then its scale words, whose spare bits are set at random.
void fill_with_scales(const Config& config, Dice& dice, std::span<std::byte> elements) {
  const bool are_small = dice.one_in(4);
  for (size_t at = 0; at < elements.size(); at += sizeof(int32_t)) {
    const bool is_bias = at / sizeof(int32_t) / config.block_out() % 2 == 0;
    const int64_t value = is_bias ? random_word(dice, dice.one_in(8) ? Words::kUniform : Words::kSums)
                                  : random_word(dice, are_small ? Words::kSmallScales : Words::kScales) |
                                        dice.below(1 << 10) << kScaleSignBit;
    const auto word = static_cast<int32_t>(value);
    std::memcpy(&elements[at], &word, sizeof(word));
  }
}

}  // namespace

void fill_with_operands(const Config& config, Memory memory, Dice& dice, std::span<std::byte> elements) {
  if (memory == Memory::kScale) return fill_with_scales(config, dice, elements);
  if (memory == Memory::kAcc) {
    const int64_t row_bytes = config.element_bytes(memory);
    Words kind{};
    for (size_t at = 0; at < elements.size(); at += sizeof(int32_t)) {
      if (at % row_bytes == 0)
        kind = static_cast<Words>(dice.between(0, static_cast<int>(Words::kSmallScales)));
      const auto word = static_cast<int32_t>(random_word(dice, kind));
      std::memcpy(&elements[at], &word, sizeof(word));
    }
    return;
  }

  const Spread kind =
      dice.one_in(2) ? Spread::kUniform : dice.pick({Spread::kExtreme, Spread::kSmall, Spread::kNonNegative});
  const bool diagonal = memory == Memory::kWgt && dice.one_in(3);
  const bool sliding = memory == Memory::kWgt && !diagonal && dice.one_in(3);
  for (size_t at = 0; at < elements.size(); ++at) {
    const size_t k = at % config.block_in();
    const size_t o = at / config.block_in() % config.block_out();
    const bool zero =
        (diagonal && k != o % config.block_in()) || (sliding && k / window_taps(config.block_in()) != o % 2);
    elements[at] = static_cast<std::byte>(zero ? 0 : random_byte(dice, kind));
  }
  if (diagonal && !elements.empty() && dice.one_in(4))
    elements[dice.below(std::ssize(elements))] = std::byte{1};
}

}  // namespace vtakit::random_programs
