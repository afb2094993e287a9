// How long an ALU instruction's steps take to enter the pipeline of vta_alu.sv.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "hardware/isa/microarchitecture.h"

namespace vtakit::timing {

class AluTiming {
 public:
  // One cycle for each step, plus stalls.
  int64_t issue_cycles(const Instruction& instruction, int stages, std::span<const MicroOp> micro_ops);

 private:
  // Programs repeat a few shapes of pass many times, at different rows.
  std::vector<int64_t> shape_;
  std::map<std::vector<int64_t>, int64_t> cycles_by_shape_;
};

}  // namespace vtakit::timing
