#include "compiler/vta/emit/array_steps.h"

namespace vtakit::accel {
namespace {

// One of an instruction's two loops.
struct ArrayLoop {
  int64_t count = 1;
  int64_t dst = 0;
  int64_t src = 0;
  int64_t wgt = 0;
};

MicroOp micro_op(int64_t dst, int64_t src, int64_t wgt) {
  return {static_cast<int32_t>(dst), static_cast<int32_t>(src), static_cast<int32_t>(wgt)};
}

// The one loop that goes through both, if there is one.
std::optional<ArrayLoop> joined(const ArrayLoop& outer, ArrayLoop inner) {
  if (inner.count == 1) return outer;
  if (outer.count > 1 && (outer.dst != inner.count * inner.dst || outer.src != inner.count * inner.src))
    return {};
  inner.count *= outer.count;
  return inner;
}

// The loop that gives all the micro-ops from those of the first block, if there is one.
std::optional<ArrayLoop> loop_over_blocks(const std::vector<MicroOp>& micro_ops, int64_t blocks) {
  if (blocks == 1 || micro_ops.size() % blocks != 0) return {};
  const size_t each = micro_ops.size() / blocks;
  const auto step_to = [&](size_t index) {
    const MicroOp& from = micro_ops[index - each];
    return MicroOp{micro_ops[index].dst - from.dst, micro_ops[index].src - from.src,
                   micro_ops[index].wgt - from.wgt};
  };
  const MicroOp step = step_to(each);
  if (step.dst != 1 || step.src < 0 || step.wgt < 0 || micro_ops[0].dst != micro_ops[each - 1].dst) return {};
  for (size_t index = each; index < micro_ops.size(); ++index) {
    if (step_to(index) != step) return {};
  }
  return ArrayLoop{blocks, step.dst, step.src, step.wgt};
}

class StepLister {
 public:
  StepLister(const TileProgram& program, const Gemm& gemm, std::vector<MicroOp>& micro_ops)
      : gemm_(gemm),
        sums_(program.tiles[gemm.sums]),
        inputs_(program.tiles[gemm.inputs]),
        chunk_(program.weights[gemm.chunk]),
        weight_base_(program.tiles[gemm.weights].base),
        blocks_(gemm.blocks(sums_)),
        depthwise_(chunk_.term().depthwise && !chunk_.walk()),
        down_{gemm.rows.outputs.size(), sums_.row_pitch(), gemm.rows.stride * inputs_.row_pitch()},
        across_{gemm.columns.outputs.size(), sums_.blocks, gemm.columns.stride * inputs_.blocks},
        micro_ops_(micro_ops),
        mode_{.window = chunk_.walk().has_value(),
              .maximum = gemm.maximum,
              .one_sample = chunk_.term().sample.has_value(),
              .sample = chunk_.term().sample.value_or(0)} {
    if (!gemm.requantize) return;
    const Requantization& it = *gemm.requantize;
    mode_.requantize = true;
    mode_.residual = it.residual_factor.has_value();
    mode_.first_scale = static_cast<int>(program.tiles[it.scales].base + it.first);
    mode_.offset = it.offset;
    mode_.residual_factor = it.residual_factor.value_or(0);
  }

  ArraySteps run() && {
    micro_ops_.clear();
    if (chunk_.walk()) return slide(*chunk_.walk());
    list_taps();

    // Pixels in a line leave a loop free for the blocks, which saves most micro-ops. In depthwise mode the
    // outer loop cannot move on through the weights.
    const std::optional<ArrayLoop> pixels = joined(down_, across_);
    const std::optional<ArrayLoop> blocks =
        pixels ? loop_over_blocks(micro_ops_, blocks_.size()) : std::nullopt;
    if (!blocks || (depthwise_ && blocks->wgt != 0)) return with_loops(down_, across_);
    micro_ops_.resize(micro_ops_.size() / blocks->count);
    mode_.scale_by_outer = mode_.requantize;
    return with_loops(*blocks, *pixels);
  }

 private:
  // For the first pixel: output blocks, then taps, then input blocks.
  void list_taps() {
    const WeightChunk::Bounds& bounds = chunk_.bounds();
    // In depthwise mode the instruction holds the weights' base, and micro-ops count vectors from there.
    const int64_t first_weight = depthwise_ ? 0 : weight_base_;
    const int64_t first_sum = sums_.at(gemm_.pixels());
    for (int64_t block = blocks_.begin; block < blocks_.end; ++block) {
      const Span input_blocks = chunk_.inputs_of(block);
      for (int64_t ty = 0; ty < gemm_.rows.taps.size(); ++ty) {
        for (int64_t tx = 0; tx < gemm_.columns.taps.size(); ++tx) {
          const int64_t pixel =
              inputs_.at(gemm_.rows.input(0, ty), gemm_.columns.input(0, tx)) - bounds.input_blocks.begin;
          const int64_t tap =
              (gemm_.rows.taps.begin + ty) * bounds.columns.count + gemm_.columns.taps.begin + tx;
          for (int64_t input = input_blocks.begin; input < input_blocks.end; ++input)
            micro_ops_.push_back(
                micro_op(first_sum + block, pixel + input, first_weight + chunk_.index(block, tap, input)));
        }
      }
    }
  }

  // The micro-ops go along one line of one block, and the loops over the blocks and then the lines.
  ArraySteps slide(const WindowWalk& walk) {
    const auto [line, lines] = walk.oriented(down_, across_);
    const auto [tap_along, tap_aside] =
        walk.oriented(gemm_.rows.dilation * inputs_.row_pitch(), gemm_.columns.dilation * inputs_.blocks);
    const Band band = walk.band({gemm_.rows.taps.size(), gemm_.columns.taps.size()});
    const int64_t zeros = weight_base_ + blocks_.begin * walk.elements();
    const int64_t first_weight =
        zeros + walk.first_element({gemm_.rows.taps.begin, gemm_.columns.taps.begin});
    std::vector<int64_t> weights(band.taps(), zeros);
    for (int64_t element = 0; element < band.elements(); ++element)
      weights[band.step_of(element)] = first_weight + element;

    const int64_t first_sum = sums_.at(gemm_.pixels()) + blocks_.begin;
    const int64_t first_input = inputs_.at(gemm_.rows.first_input, gemm_.columns.first_input) + blocks_.begin;
    for (int64_t chain = 0; chain < std::min(walk.period(), line.count); ++chain) {
      for (int64_t output = chain; output < line.count; output += walk.period()) {
        for (int64_t tap = output == chain ? 0 : band.first_new_tap(); tap < band.taps(); ++tap) {
          const int64_t input =
              output * line.src + tap / band.breadth * tap_along + tap % band.breadth * tap_aside;
          micro_ops_.push_back(micro_op(first_sum + output * line.dst, first_input + input, weights[tap]));
        }
      }
    }
    mode_.scale_by_outer = mode_.requantize;
    return with_loops({blocks_.size(), 1, 1, blocks_.size() > 1 ? walk.elements() : 0}, lines);
  }

  ArraySteps with_loops(const ArrayLoop& outer, const ArrayLoop& inner) const {
    const bool is_plain = !depthwise_ && !gemm_.overwrite && mode_ == ArrayMode{};
    return {{.opcode = is_plain ? Opcode::kGemm : Opcode::kGemmX,
             .loops = {.iter_out = outer.count,
                       .iter_in = inner.count,
                       .dst_out = outer.dst,
                       .dst_in = inner.dst,
                       .src_out = outer.src,
                       .src_in = inner.src,
                       .wgt_out = depthwise_ ? weight_base_ : outer.wgt},
             .depthwise = depthwise_,
             .overwrite = gemm_.overwrite},
            mode_};
  }

  const Gemm& gemm_;
  const Tile& sums_;
  const Tile& inputs_;
  const WeightChunk& chunk_;
  int64_t weight_base_;
  Span blocks_;
  bool depthwise_;
  ArrayLoop down_;
  ArrayLoop across_;
  std::vector<MicroOp>& micro_ops_;
  ArrayMode mode_;
};

}  // namespace

ArraySteps array_steps(const TileProgram& program, const Gemm& gemm, std::vector<MicroOp>& micro_ops) {
  return StepLister(program, gemm, micro_ops).run();
}

}  // namespace vtakit::accel
