// The ALU's operations. Lanes never mix, and each lane takes its steps in the ISA's order, so hazards need no
// thought.
//
// An operation runs as its row of hardware/isa/alu.h says, in a loop over the lanes that the compiler
// vectorises. Only those that it cannot have a kernel of their own.
//
// A kernel is two functions: `prepare` turns a source vector into an operand, and `apply` combines that with
// the destination. They are apart so that an operand shared by many steps is prepared once.
#pragma once

#include "simulator/behavioural/simd/kernels.h"
#include "simulator/behavioural/simd/vectors.h"

namespace vtakit::behavioural {

template <typename Isa>
class AluKernels {
 public:
  static void sweep(const Buffers& buffers, const Instruction& instruction,
                    std::span<const MicroOp> micro_ops, Clamp clamp) {
    const AluKernels alu(buffers, instruction, micro_ops, clamp);
    if (instruction.opcode != Opcode::kAlu) return alu.unary([](Words) { return Words{}; });
    alu.dispatch(std::make_index_sequence<kAluOperations.size()>());
  }

  // As in requantize(), with one more product, which is exact too.
  static void finish(const Buffers& buffers, const FinishTask& task) {
    const ArrayMode& mode = task.settings.mode;
    const Rounder round(task.settings.clamp, mode.offset);
    for (int lane = 0; lane < buffers.batch * buffers.block_out; lane += kLanes) {
      const int32_t* scale = task.scale + (lane & (buffers.block_out - 1));
      const auto bias = read<Words>(scale);
      const auto word = read<Words>(scale + buffers.block_out);
      const Words sign = (word >> kScaleSignBit & 1) << kRequantMultiplierBits;
      const Halves factors = shifted(multiplier_of(word) - sign, word);
      const Halves old_factors = shifted(Words{} + mode.residual_factor, word);
      const auto each_row = [sums = task.sums + lane, count = task.count, pitch = task.pitch, bias, factors,
                             round](auto add_residual) {
        for (int64_t row = 0, at = 0; row < count; ++row, at += pitch) {
          const Halves biased = to_doubles(read<Words>(sums + at) + bias);
          write(sums + at,
                round(add_residual(Halves{biased.low * factors.low, biased.high * factors.high}, at)));
        }
      };
      if (!mode.residual) {
        each_row([](Halves exact, int64_t /*at*/) { return exact; });
        continue;
      }
      each_row([&](Halves exact, int64_t at) {
        constexpr int kUnused = 32 - kResidualBits;
        const Halves old = to_doubles(read<Words>(task.old + lane + at) << kUnused >> kUnused);
        return Halves{exact.low + old.low * old_factors.low, exact.high + old.high * old_factors.high};
      });
    }
  }

 private:
  static constexpr int kLanes = Isa::kLanes;
  using Words = Isa::Words;
  using Floats = Vector<float, kLanes>;
  using Doubles = Vector<double, kLanes / 2>;

  AluKernels(const Buffers& buffers, const Instruction& instruction, std::span<const MicroOp> micro_ops,
             Clamp clamp)
      : instruction_(instruction),
        micro_ops_(micro_ops),
        clamp_(clamp),
        table_(buffers.table),
        acc_(reinterpret_cast<Words*>(buffers.acc)),
        row_vectors_(buffers.batch * buffers.block_out / kLanes) {}

  template <size_t... kNumber>
  void dispatch(std::index_sequence<kNumber...> /*numbers*/) const {
    ((instruction_.operation == AluOp{kNumber} ? execute<AluOp{kNumber}>() : void()), ...);
  }

  template <AluOp kOperation>
  void execute() const {
    if constexpr (kOperation == AluOp::kShr) {
      shift();
    } else if constexpr (kOperation == AluOp::kRequant) {
      requantize();
    } else if constexpr (kOperation == AluOp::kLookup) {
      look_up();
    } else if constexpr (alu_operation(kOperation).reads_dst()) {
      constexpr AluOperands kOperands = alu_operation(kOperation).operands;
      if constexpr (kOperands.immediate == AluImmediate::kReplacesSource) {
        if (instruction_.use_imm) return lane_by_lane<kOperation, 0>();
      }
      lane_by_lane<kOperation, kOperands.source_rows>();
    }
  }

  template <AluOp kOperation, int kSourceRows>
  void lane_by_lane() const {
    struct Sources {
      Words a;
      Words b;
    };
    const auto prepare = [imm = immediate(), next_row = row_vectors_](const Words* source) {
      return Sources{kSourceRows > 0 ? source[0] : imm, kSourceRows > 1 ? source[next_row] : Words{}};
    };
    const auto imm = static_cast<int32_t>(instruction_.imm);
    const auto* table = reinterpret_cast<const int8_t*>(table_);
    run<kSourceRows>(prepare, [imm, table, clamp = clamp_](Words values, const Sources& sources) {
      constexpr auto kCompute = alu_operation(kOperation).compute;
      Words results;
      for (int lane = 0; lane < kLanes; ++lane) {
        results[lane] =
            kCompute({values[lane], sources.a[lane], sources.b[lane], imm, clamp.low, clamp.high, table});
      }
      return results;
    });
  }

  Words immediate() const { return Words{} + static_cast<int32_t>(instruction_.imm); }

  template <typename Apply>
  void unary(Apply apply) const {
    run<0>([](const Words*) { return 0; }, [=](Words value, int) { return apply(value); });
  }

  template <typename Apply>
  void binary(Apply apply) const {
    if (instruction_.use_imm)
      return unary([=, operand = immediate()](Words value) { return apply(value, operand); });
    run<1>([](const Words* source) { return *source; }, apply);
  }

  void shift() const {
    const auto amount = static_cast<int>(instruction_.imm);
    if (instruction_.use_imm && amount >= 0)
      return unary([bits = lesser(amount, 31)](Words value) { return value >> bits; });
    binary([](Words value, Words amounts) {
      const Words right = lesser(greater(amounts, Words{}), Words{} + 31);
      const Words left = -greater(lesser(amounts, Words{}), Words{} - 31);
      return (value >> right << left) & (amounts > -32);
    });
  }

  void look_up() const {
    const auto* table = reinterpret_cast<const int32_t*>(table_);
    unary([=](Words value) { return Isa::look_up(table, value >> 2 & 63) << (~value & 3) * 8 >> 24; });
  }

  struct Halves {
    Doubles low;
    Doubles high;
  };

  // Adding 1.5 * 2^52 leaves the nearest integer, ties to even, in the low word.
  class Rounder {
   public:
    Rounder(Clamp clamp, int64_t offset)
        : low_(Doubles{} + static_cast<double>(clamp.low - offset)),
          high_(Doubles{} + static_cast<double>(clamp.high - offset)),
          offset_(Words{} + static_cast<int32_t>(offset)) {}

    VTAKIT_INLINE Words operator()(const Halves& exact) const {
      return shuffle<kLanes, lanes_from<0, 2>>(round(exact.low), round(exact.high)) + offset_;
    }

   private:
    VTAKIT_INLINE Words round(Doubles exact) const {
      return bits_as<Words>(lesser(greater(exact, low_), high_) + 0x1.8p52);
    }

    Doubles low_;
    Doubles high_;
    Words offset_;
  };

  VTAKIT_INLINE static Words multiplier_of(Words word) { return word & ((1 << kRequantMultiplierBits) - 1); }

  // multiplier / 2^shift, for the shift in a scale word.
  VTAKIT_INLINE static Halves shifted(Words multiplier, Words word) {
    const Words shift = word >> kRequantMultiplierBits & ((1 << kRequantShiftBits) - 1);
    return to_doubles(__builtin_convertvector(multiplier, Floats) * bits_as<Floats>((127 - shift) << 23));
  }

  // A 32-bit sum times a 16-bit multiplier times a power of two is exact in a double, so only the last step
  // rounds.
  void requantize() const {
    struct Scale {
      Words bias;
      Halves factors;
    };
    const auto prepare = [next_row = row_vectors_](const Words* source) {
      return Scale{*source, shifted(multiplier_of(source[next_row]), source[next_row])};
    };
    run<2>(prepare, [round = Rounder(clamp_, instruction_.imm)](Words value, const Scale& scale) {
      const Halves sums = to_doubles(value + scale.bias);
      return round({sums.low * scale.factors.low, sums.high * scale.factors.high});
    });
  }

  template <typename V>
  VTAKIT_INLINE static Halves to_doubles(V values) {
    const auto wide = __builtin_convertvector(values, Vector<double, kLanes>);
    return {__builtin_bit_cast(Halves, wide)};
  }

  // Each step reads kSourceRows rows from its `src` on. Flattened, so that it leaves no copy of an
  // operation's function that needs this instruction set.
  template <int kSourceRows, typename Prepare, typename Apply>
  [[gnu::noinline, gnu::flatten]] void run(Prepare prepare, Apply apply) const {
    const Loops& loops = instruction_.loops;
    for (int64_t outer = 0; outer < loops.iter_out; ++outer) {
      const auto dst = static_cast<ptrdiff_t>(outer * loops.dst_out);
      const auto src = static_cast<ptrdiff_t>(kSourceRows == 0 ? 0 : outer * loops.src_out);
      if (micro_ops_.size() == 1) {
        run_line<kSourceRows>(dst + micro_ops_[0].dst, src + micro_ops_[0].src, prepare, apply);
      } else if (row_vectors_ == 1) {
        run_lists<kSourceRows>(dst, src, 1, prepare, apply);
      } else {
        run_lists<kSourceRows>(dst, src, row_vectors_, prepare, apply);
      }
    }
  }

  // The inner loop around one micro-op.
  template <int kSourceRows, typename Prepare, typename Apply>
  VTAKIT_INLINE void run_line(ptrdiff_t dst, ptrdiff_t src, Prepare prepare, Apply apply) const {
    const Loops& loops = instruction_.loops;
    const auto count = static_cast<ptrdiff_t>(loops.iter_in);
    const auto dst_step = static_cast<ptrdiff_t>(loops.dst_in * row_vectors_);
    const auto src_step = static_cast<ptrdiff_t>(loops.src_in * row_vectors_);
    const bool source_is_written = src + kSourceRows > dst && src <= dst + (count - 1) * loops.dst_in;
    const bool operand_is_fixed = kSourceRows == 0 || (src_step == 0 && !source_is_written);
    for (ptrdiff_t v = 0; v < row_vectors_; ++v) {
      Words* values = acc_ + dst * row_vectors_ + v;
      const Words* source = kSourceRows == 0 ? nullptr : acc_ + src * row_vectors_ + v;
      if (operand_is_fixed) {
        const auto operand = prepare(source);
        for (ptrdiff_t i = 0; i < count; ++i) values[i * dst_step] = apply(values[i * dst_step], operand);
      } else {
        for (ptrdiff_t i = 0; i < count; ++i)
          values[i * dst_step] = apply(values[i * dst_step], prepare(source + i * src_step));
      }
    }
  }

  // The inner loop around several.
  template <int kSourceRows, typename Prepare, typename Apply>
  VTAKIT_INLINE void run_lists(ptrdiff_t dst, ptrdiff_t src, ptrdiff_t row_vectors, Prepare prepare,
                               Apply apply) const {
    const Loops& loops = instruction_.loops;
    Words* const acc = acc_;
    for (int64_t inner = 0; inner < loops.iter_in; ++inner, dst += loops.dst_in, src += loops.src_in) {
      for (const MicroOp& micro_op : micro_ops_) {
        Words* values = acc + (dst + micro_op.dst) * row_vectors;
        const Words* source = kSourceRows == 0 ? values : acc + (src + micro_op.src) * row_vectors;
        for (ptrdiff_t v = 0; v < row_vectors; ++v) values[v] = apply(values[v], prepare(source + v));
      }
    }
  }

  const Instruction& instruction_;
  std::span<const MicroOp> micro_ops_;
  Clamp clamp_;
  const std::byte* table_;
  Words* acc_;
  ptrdiff_t row_vectors_;
};

}  // namespace vtakit::behavioural
