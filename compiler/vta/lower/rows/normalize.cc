// LayerNorm and RMSNorm. In steps of the input, a row of n integers x with the centre c gives
//
//   z = (n x - n c) / sqrt(n * energy),  where  energy = sum of (x - c)^2 + n * epsilon.
//
// The centre is the mean, or else the zero point. Either way n c is whole, so the numerator is exact. The
// energy is anything from 1/2 to 2^45, and is needed to 15 bits at both ends: a row may vary by one step, far
// from zero. So it is worked out exactly in two words, and only then cut down to one.
#include <cmath>

#include "compiler/vta/lower/rows/error_budget.h"
#include "compiler/vta/lower/rows/row_stencil.h"
#include "compiler/vta/lower/rows/scalar_math.h"
#include "support/integers.h"

namespace vtakit::accel {
namespace {

class NormalizePlanner {
 public:
  explicit NormalizePlanner(const LayerContext& context)
      : context_(context),
        core_(*context.core<Normalize>()),
        type_(context.input().type),
        length_(context.input().channels),
        zero_point_(context.input_quantization().zero_point),
        epsilon_(static_cast<double>(length_) * core_.epsilon /
                 std::pow(context.input_quantization().scale, 2)) {
    const int64_t deviation =
        core_.centred ? type_.count() / 2 : std::max(type_.max() - zero_point_, zero_point_ - type_.min());
    most_energy_ = static_cast<double>(length_ * deviation * deviation + length_) + epsilon_;
    refuse_unless(epsilon_ >= 0 && most_energy_ < std::ldexp(1, Floating::kBits + kMostHighShift),
                  "its sum of squares, with epsilon, could reach {:.3g} steps", most_energy_);
    high_shift_ =
        std::max({kLeastHighShift, ceil_log2(length_), std::ilogb(most_energy_) + 1 - Floating::kBits});
    fraction_bits_ = kLowBits - high_shift_;
  }

  Stencil run() && {
    build_.zero_padding();
    const Variable sum = build_.reduce(AluOp::kReduceSum, kSums);
    const Centre centre = core_.centred ? centre_near_mean(sum) : centre_at_zero_point(sum);
    const Floating energy = as_floating(energy_around(centre, sum));

    // As large as it can be while the least energy still gets a scale word.
    const double factor = std::ldexp(kMaxMultiplier, -(high_shift_ + 4) / 2);
    const Variable word = inverse_word(build_, energy, 2, factor);
    const Variable bias = core_.centred ? build_.multiply(sum, -1)
                                        : build_.constant(static_cast<int32_t>(-length_ * zero_point_));
    build_.multiply(kSums, length_);
    build_.requantize_rows(bias, word, kAnyInt32);

    const double reach = std::sqrt(length_);
    const double unit = 1 / (factor * std::sqrt(length_ << high_shift_));
    const double share = inverse_word_error(2, factor) + energy_error() / 2;
    const ErrorBudget budget(context_.layer.stages, length_, reach, /*rounds=*/false);
    for (const ErrorBudget::Channel& channel : budget.channels)
      budget.require_within(channel.steps_per_unit * (share * channel.reach + unit / 2));

    const int64_t most = std::llround(reach * (1 + share) / unit) + 1;
    return row_stencil(context_, stored_integers(context_, context_.layer.inputs[0], 1),
                       std::move(build_).finish(), {-most, most + 1}, {unit});
  }

 private:
  // The energy's high word counts 2^high_shift_, and its low word has this many bits below that.
  static constexpr int kLowBits = 28;
  static constexpr int kLeastHighShift = 13;
  // The estimate of the high word may be 2^15 + n off, and correct_estimate() has to see that.
  static constexpr int kMostHighShift = 15;
  // How far from the mean its whole part may be.
  static constexpr double kCentreError = 0.75;

  struct Centre {
    Variable whole;
    Variable rest;  // the sum, less n times the whole
  };
  struct TwoWords {
    Variable high;
    Variable low;
  };

  Centre centre_at_zero_point(Variable sum) {
    return {build_.constant(zero_point_),
            build_.apply(AluOp::kAdd, build_.copy(sum), -length_ * zero_point_)};
  }

  // Long division, since a multiplier for 1 / n has only 16 bits.
  Centre centre_near_mean(Variable sum) {
    const ScaleWord inverse(1 / static_cast<double>(length_));
    const auto take_off = [&](Variable quotient, Variable rest) {
      return build_.add(build_.multiply(quotient, -length_), rest);
    };
    const Variable whole = build_.rescale(build_.copy(sum), inverse);
    const Variable rest = take_off(build_.copy(whole), sum);
    if (0.5 + static_cast<double>(-type_.min()) * inverse.error > kCentreError) {
      const Variable more = build_.rescale(build_.temporary(rest), inverse);
      build_.add(whole, more);
      build_.assign(rest, take_off(more, rest));
    }
    return {whole, rest};
  }

  // sum of (x - whole)^2 = sum of x^2 - whole * (sum + rest), and the mean's fraction takes off rest^2 / n.
  TwoWords energy_around(const Centre& centre, Variable sum) {
    const auto whole_epsilon = static_cast<int64_t>(epsilon_);
    const Variable low_bits = build_.reduce(AluOp::kReduceSquares, kSums);
    const Variable minus_whole = build_.multiply(centre.whole, -1);
    const Variable cofactor = build_.add(build_.copy(sum), centre.rest);
    build_.add(low_bits, build_.combine(AluOp::kMul, build_.temporary(cofactor), minus_whole));
    build_.apply(AluOp::kAdd, low_bits, whole_epsilon);

    Variable high = 0;
    if (most_energy_ < 0x1p31) {
      high = build_.shift_right(build_.copy(low_bits), high_shift_);
    } else {
      high = build_.reduce(AluOp::kReduceSquares, kSums, high_shift_);
      build_.add(high, build_.combine(AluOp::kMul, build_.shift_right(cofactor, high_shift_), minus_whole));
      build_.apply(AluOp::kAdd, high, whole_epsilon >> high_shift_);
      correct_estimate(build_, high, low_bits, high_shift_);
    }

    const Variable low = build_.shift_left(low_bits, fraction_bits_);
    build_.add(low, build_.multiply(build_.temporary(high), -(1 << kLowBits)));
    build_.apply(AluOp::kAdd, low, std::llround(std::ldexp(std::fmod(epsilon_, 1), fraction_bits_)));
    if (core_.centred) {
      const Variable square =
          build_.combine(AluOp::kMul, build_.multiply(build_.temporary(centre.rest), -1), centre.rest);
      build_.add(low, build_.rescale(
                          square, ScaleWord(std::ldexp(1, fraction_bits_) / static_cast<double>(length_))));
    }
    return {high, low};
  }

  // In units of the high word. The smaller that word is, the more of the low one moves up into it.
  Floating as_floating(const TwoWords& energy) {
    constexpr int kHalf = kLowBits / 2;
    const Variable exponent =
        build_.copy(shift_if_below(build_, energy.high, 1 << (Floating::kBits - kHalf), kHalf));
    build_.add(exponent, shift_if_below(build_, energy.high, 1 << (Floating::kBits - kLowBits), kHalf));
    build_.combine(AluOp::kShr, energy.high, exponent);
    build_.combine(AluOp::kShr, energy.low, build_.apply(AluOp::kAdd, build_.temporary(exponent), kLowBits));
    // Only a constant row has less energy than 1/2, and its numerators are zero.
    return {build_.add(energy.high, energy.low), exponent, fraction_bits_ - 1};
  }

  // As a share of the energy.
  double energy_error() const {
    const double roundings = 2 * std::ldexp(1, -fraction_bits_);  // two halves, of an energy of 1/2
    const double dropped_bits = 1.0 / (3 << kLowBits / 2);
    const double multiplier = 0x1p-16 * kCentreError / (1 - kCentreError);  // that of rest^2 / n
    return roundings + dropped_bits + multiplier;
  }

  const LayerContext& context_;
  const Normalize& core_;
  IntType type_;
  int64_t length_;
  int zero_point_;
  double epsilon_;  // its share of the energy
  double most_energy_ = 0;
  int high_shift_ = 0;
  int fraction_bits_ = 0;  // of the low word
  RowBuilder build_;
};

std::optional<Reason> why_not_normalize(const LayerContext& context) {
  return reason_unless(context.core<Normalize>() != nullptr, "it is not a normalisation");
}

Stencil lower_normalize(const LayerContext& context) {
  check_rows(context);
  return NormalizePlanner(context).run();
}

}  // namespace

const Strategy kNormalizeStrategy{"normalize", why_not_normalize, lower_normalize};

}  // namespace vtakit::accel
