// The loops and micro-ops of the ALU steps that go along a pixel's channels.
#pragma once

#include "compiler/vta/emit/stream.h"
#include "compiler/vta/schedule/tile_program.h"

namespace vtakit::accel {

void encode_reduction(const TileProgram& program, const Reduce& reduce, StreamBuilder& stream);
void encode_spread(const TileProgram& program, const Spread& spread, StreamBuilder& stream);

// For an Alu whose `operands` are each pixel's own. The instruction lacks only its loops.
void run_pixel_by_pixel(Instruction instruction, const Alu& alu, const Tile& sums, const Tile& operands,
                        StreamBuilder& stream);

}  // namespace vtakit::accel
