#include "compiler/vta/emit/row_steps.h"

#include <utility>

#include "support/integers.h"

namespace vtakit::accel {
namespace {

// Pairs each block of `sums` with a statistic. The inner loop picks the statistic's lane, and the outer its
// row. The pixels of a last row that is not full take a second instruction.
void run_across_lanes(Instruction instruction, const TileProgram& program, const Tile& sums,
                      const std::vector<TileId>& statistics, StreamBuilder& stream) {
  const bool spreads = instruction.operation == AluOp::kSpread;
  const int64_t lanes = stream.config().block_out();
  const int64_t pixels = sums.pixels.area();
  for (const Span rows : {Span{0, pixels / lanes}, Span{pixels / lanes, ceil_div(pixels, lanes)}}) {
    if (rows.empty()) continue;
    Loops& loops = instruction.loops = {.iter_out = rows.size(),
                                        .iter_in = std::min(lanes, pixels - rows.begin * lanes),
                                        .dst_out = 1,
                                        .src_out = lanes * sums.blocks,
                                        .src_in = sums.blocks};
    std::vector<MicroOp> micro_ops;
    for (int64_t block = 0; block < sums.blocks; ++block) {
      const auto statistic = static_cast<int32_t>(program.tiles[statistics[block]].base + rows.begin);
      const auto element = static_cast<int32_t>(sums.base + rows.begin * loops.src_out + block);
      micro_ops.push_back(spreads ? MicroOp{element, statistic} : MicroOp{statistic, element});
    }
    if (spreads) {
      std::swap(loops.dst_out, loops.src_out);
      std::swap(loops.dst_in, loops.src_in);
    }
    stream.run(instruction, micro_ops);
  }
}

}  // namespace

void encode_reduction(const TileProgram& program, const Reduce& reduce, StreamBuilder& stream) {
  const Tile& sums = program.tiles[reduce.sums];
  run_across_lanes({.opcode = Opcode::kAlu, .operation = reduce.operation, .imm = reduce.immediate}, program,
                   sums, std::vector(sums.blocks, reduce.statistic), stream);
}

void encode_spread(const TileProgram& program, const Spread& spread, StreamBuilder& stream) {
  run_across_lanes({.opcode = Opcode::kAlu, .operation = AluOp::kSpread}, program, program.tiles[spread.to],
                   spread.statistics, stream);
}

// The micro-ops are a pixel's blocks, so that its operand rows stay put while those go by.
void run_pixel_by_pixel(Instruction instruction, const Alu& alu, const Tile& sums, const Tile& operands,
                        StreamBuilder& stream) {
  instruction.loops = {.iter_out = alu.pixels.rows.size(),
                       .iter_in = alu.pixels.columns.size(),
                       .dst_out = sums.row_pitch(),
                       .dst_in = sums.blocks,
                       .src_out = operands.row_pitch(),
                       .src_in = operands.blocks};
  std::vector<MicroOp> micro_ops;
  for (int64_t block = alu.first_block; block < sums.blocks; ++block) {
    micro_ops.push_back(
        {static_cast<int32_t>(sums.at(alu.pixels) + block), static_cast<int32_t>(operands.at(alu.pixels))});
  }
  stream.run(instruction, micro_ops);
}

}  // namespace vtakit::accel
