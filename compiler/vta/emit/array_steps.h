// The loops, micro-ops and mode with which the array runs one Gemm of a tile program.
#pragma once

#include "compiler/vta/schedule/tile_program.h"
#include "hardware/isa/array_mode.h"

namespace vtakit::accel {

struct ArraySteps {
  Instruction instruction;  // without its micro-ops' range
  ArrayMode mode;
};

// Fills `micro_ops` anew.
ArraySteps array_steps(const TileProgram& program, const Gemm& gemm, std::vector<MicroOp>& micro_ops);

}  // namespace vtakit::accel
