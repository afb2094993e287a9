// How long an ALU instruction's steps take to enter the pipeline of vta_alu.sv.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "hardware/isa/microarchitecture.h"

namespace vtakit::timing {

// Cycles from a step's read of its `dst` row until a read would see its result.
constexpr int alu_latency(int stages) { return stages + 2; }
constexpr int alu_latency(AluOp operation) { return alu_latency(alu_operation(operation).stages); }

class AluTiming {
 public:
  // One cycle for each step, plus stalls.
  int64_t issue_cycles(const Instruction& instruction, std::span<const MicroOp> micro_ops);

 private:
  // Programs repeat a few shapes of pass many times, at different rows.
  std::vector<int64_t> shape_;
  std::map<std::vector<int64_t>, int64_t> cycles_by_shape_;
};

}  // namespace vtakit::timing
