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
};

// `micro_ops` is the instruction's own run of them.
template <typename Visit>
void for_each_step(const Config& config, const Instruction& instruction, std::span<const MicroOp> micro_ops,
                   Visit visit) {
  const Loops& loops = instruction.loops;
  const bool resets = instruction.is_gemm() && instruction.reset;
  for (int64_t outer = 0; outer < loops.iter_out; ++outer) {
    const int64_t wgt_start = loops.wgt_out * (instruction.depthwise ? config.block_in() : outer);
    for (int64_t inner = 0; inner < loops.iter_in; ++inner) {
      int32_t previous_dst = -1;
      for (const MicroOp& micro_op : micro_ops) {
        visit(Step{.dst = micro_op.dst + outer * loops.dst_out + inner * loops.dst_in,
                   .src = micro_op.src + outer * loops.src_out + inner * loops.src_in,
                   .wgt = micro_op.wgt + wgt_start + inner * loops.wgt_in,
                   .overwrites = resets || (instruction.overwrite && micro_op.dst != previous_dst)});
        previous_dst = micro_op.dst;
      }
    }
  }
}

}  // namespace vtakit::behavioural
