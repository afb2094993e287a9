// A GEMMX whose steps cannot be regrouped into panels: one with the sliding window, or one that keeps a
// maximum. Lanes never mix in ACC, so each vector of them takes all the steps on its own.
#pragma once

#include "simulator/behavioural/simd/gemm_kernels.h"
#include "simulator/behavioural/steps.h"

namespace vtakit::behavioural {

template <typename Isa>
class StepKernels {
 public:
  [[gnu::flatten]] static void step(const Config& config, const Buffers& buffers,
                                    const Instruction& instruction, std::span<const MicroOp> micro_ops,
                                    const ArrayMode& mode) {
    for (int sample = 0; sample < buffers.batch; ++sample) {
      for (int lane = 0; lane < buffers.block_out; lane += kLanes)
        StepKernels(buffers, instruction, mode, sample, lane).run(config, micro_ops);
    }
  }

 private:
  static constexpr int kLanes = Isa::kLanes;
  static constexpr int kHistory = window_taps(INT32_MAX);
  static constexpr int kCachedWeights = 16;
  using Words = Isa::Words;
  using Operand = Isa::Operand;

  // The weights of one step, as the taps that multiply each lane's own channel. Compiled programs have no
  // others.
  struct Taps {
    int64_t index = -1;
    bool has_others = false;
    int count = 0;
    int ages[kHistory];
    Words weights[kHistory];
  };

  StepKernels(const Buffers& buffers, const Instruction& instruction, const ArrayMode& mode, int sample,
              int first_lane)
      : buffers_(buffers),
        instruction_(instruction),
        maximum_(mode.maximum),
        window_(mode.window ? window_taps(buffers.block_in) : 0),
        sample_(sample),
        first_lane_(first_lane) {}

  void run(const Config& config, std::span<const MicroOp> micro_ops) {
    const auto* inputs = static_cast<const Operand*>(buffers_.inp) + sample_ * buffers_.block_in;
    int32_t* acc = buffers_.acc + int64_t{sample_} * buffers_.block_out + first_lane_;
    const int64_t input_pitch = int64_t{buffers_.batch} * buffers_.block_in;
    const int64_t acc_pitch = int64_t{buffers_.batch} * buffers_.block_out;
    const int first_input = first_lane_ & (buffers_.block_in - 1);
    Words own[kHistory]{};
    Words sums{};
    unsigned now = 0;
    for_each_step(config, instruction_, micro_ops, [&](const Step& step) {
      ++now;
      seen_[now % kHistory] = inputs + step.src * input_pitch;
      own[now % kHistory] = Isa::widen(seen_[now % kHistory] + first_input) ^ -Isa::kInputOffset;
      const Taps& taps = taps_of(step.wgt);
      Words products{};
      for (int tap = 0; tap < taps.count; ++tap)
        products = Isa::multiply_add(products, own[(now - taps.ages[tap]) % kHistory], taps.weights[tap]);
      if (taps.has_others) products = any_products(step.wgt, now);

      if (step.starts_run) sums = read<Words>(acc + step.dst * acc_pitch);
      sums = step.overwrites ? products : maximum_ ? greater(sums, products) : sums + products;
      if (step.ends_run) write(acc + step.dst * acc_pitch, sums);
    });
  }

  Words column_of(int64_t element, int column) const {
    const int64_t first = (element * buffers_.block_out + first_lane_) * buffers_.block_in;
    return GemmKernels<Isa>::pick(static_cast<const Operand*>(buffers_.wgt) + first, column);
  }

  Words vector_at(int64_t index) const {
    return column_of(index / buffers_.block_in, static_cast<int>(index % buffers_.block_in));
  }

  const Taps& taps_of(int64_t index) {
    Taps& taps = cache_[index & (kCachedWeights - 1)];
    if (taps.index != index) find_taps(index, taps);
    return taps;
  }

  [[gnu::noinline]] void find_taps(int64_t index, Taps& taps) const {
    taps.index = index;
    taps.count = 0;
    const auto add = [&](int age, Words weights) {
      if (Isa::is_zero(weights)) return;
      taps.ages[taps.count] = age;
      taps.weights[taps.count++] = Isa::as_lane_weights(weights);
    };
    Words others{};
    if (instruction_.depthwise) {
      add(0, vector_at(index));
    } else {
      Words odd;
      for (int lane = 0; lane < kLanes; ++lane) odd[lane] = -(lane & 1);
      for (int age = 0; age < window_; ++age) {
        const Words of_even = column_of(index, age);
        const Words of_odd = column_of(index, window_ + age);
        add(age, (of_even & ~odd) | (of_odd & odd));
        others |= (of_even & odd) | (of_odd & ~odd);
      }
      for (int column = 2 * window_; column < buffers_.block_in; ++column) others |= column_of(index, column);
    }
    taps.has_others = buffers_.block_in < kLanes || !Isa::is_zero(others);
  }

  [[gnu::noinline]] Words any_products(int64_t index, unsigned now) const {
    const auto times = [&](Words weights, int age, auto channel_of) {
      const Operand* seen = seen_[(now - age) % kHistory];
      for (int lane = 0; lane < kLanes; ++lane) {
        const int channel = channel_of(first_lane_ + lane) & (buffers_.block_in - 1);
        weights[lane] *= seen != nullptr ? static_cast<int8_t>(seen[channel] - Isa::kInputOffset) : 0;
      }
      return weights;
    };
    if (instruction_.depthwise) return times(vector_at(index), 0, [](int lane) { return lane; });
    Words products{};
    for (int column = 0; column < buffers_.block_in; ++column) {
      const bool slides = column < 2 * window_;
      products += times(column_of(index, column), slides ? column % window_ : 0,
                        [&](int lane) { return slides ? (lane & ~1) + column / window_ : column; });
    }
    return products;
  }

  const Buffers& buffers_;
  const Instruction& instruction_;
  bool maximum_;
  int window_;
  int sample_;
  int first_lane_;
  const Operand* seen_[kHistory]{};
  Taps cache_[kCachedWeights];
};

}  // namespace vtakit::behavioural
