// The steps of a GEMM or ALU instruction, one at a time and in the ISA's order.
#pragma once

#include <span>

#include "hardware/isa/isa.h"

namespace vtakit::behavioural {

struct Step {
  int64_t dst;
  int64_t src;
  int64_t wgt;  // In depthwise mode it counts weight vectors, not elements.
  bool overwrites;

  int64_t outer = 0;
  int64_t inner = 0;
  int64_t micro_op = 0;  // counted from the instruction's first
  // A run is the consecutive micro-ops with one `dst` field.
  int64_t run = 0;
  bool starts_run = true;
  bool ends_run = true;
};

// `micro_ops` is the instruction's own list of them.
template <typename Visit>
[[gnu::always_inline]] inline void for_each_step(const Config& config, const Instruction& instruction,
                                                 std::span<const MicroOp> micro_ops, Visit visit) {
  const Loops& loops = instruction.loops;
  const bool resets = instruction.is_gemm() && instruction.reset;
  const int64_t count = std::ssize(micro_ops);
  for (int64_t outer = 0; outer < loops.iter_out; ++outer) {
    const int64_t wgt_start = loops.wgt_out * (instruction.depthwise ? config.block_in() : outer);
    for (int64_t inner = 0; inner < loops.iter_in; ++inner) {
      for (int64_t index = 0, run = -1; index < count; ++index) {
        const MicroOp& micro_op = micro_ops[index];
        const bool starts_run = index == 0 || micro_ops[index - 1].dst != micro_op.dst;
        run += int{starts_run};
        visit(Step{.dst = micro_op.dst + outer * loops.dst_out + inner * loops.dst_in,
                   .src = micro_op.src + outer * loops.src_out + inner * loops.src_in,
                   .wgt = micro_op.wgt + wgt_start + inner * loops.wgt_in,
                   .overwrites = resets || (instruction.overwrite && starts_run),
                   .outer = outer,
                   .inner = inner,
                   .micro_op = index,
                   .run = run,
                   .starts_run = starts_run,
                   .ends_run = index + 1 == count || micro_ops[index + 1].dst != micro_op.dst});
      }
    }
  }
}

}  // namespace vtakit::behavioural
