// The loops and micro-ops of one random GEMM or ALU instruction.
#pragma once

#include <vector>

#include "hardware/isa/isa.h"
#include "simulator/random/dice.h"

namespace vtakit::random_programs {

// Indices start near zero; the caller moves them to where it wants them.
struct LoopNest {
  Loops loops;
  std::vector<MicroOp> micro_ops;

  // One past the largest index that each field reaches.
  MicroOp extent() const;
  // Whether no two runs of micro-ops have the same row.
  bool ends_each_row_once() const;
};

// Shapeless, or with hazards at a chosen distance, or tiled as a compiler would. `room` bounds the extent,
// and each of its fields is at least 1.
LoopNest random_loop_nest(Dice& dice, MicroOp room, int64_t max_micro_ops, int64_t max_steps);

}  // namespace vtakit::random_programs
