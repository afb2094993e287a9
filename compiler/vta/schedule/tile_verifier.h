// Checks a tile program before it is encoded. A fault here is the compiler's own.
#pragma once

#include "compiler/vta/schedule/tile_program.h"

namespace vtakit::accel {

// Fails, quoting the op, unless:
//  - each tile lies in its buffer, and has the kind and shape that its ops need;
//  - whatever is read has been written, and no other tile has been written over it since;
//  - a Gemm's inputs, weights and sums are of the same channel blocks;
//  - the config has each mode and ALU operation, and the operation's operands are those of the ISA's table;
//  - the Gemms take as many steps as the layer needs, and each element of the output is stored once.
void verify(const Config& config, const TileProgram& program);

}  // namespace vtakit::accel
