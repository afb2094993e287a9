// Makes a model's kernels fast on a CPU.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/host/kernel/kernel.h"
#include "compiler/host/llvm/target.h"

namespace vtakit::codegen {

// A tensor that kernels read or write.
struct Value {
  std::optional<Tensor> constant;
  // Whether nothing but these calls sees its bytes, so that they may agree on another order of its axes.
  bool free_layout = false;
};

struct Call {
  kernel::Kernel kernel;
  std::vector<int> inputs;  // Positions among the values.
  std::vector<int> outputs;
  std::string strategy;  // Set by scheduling, for the report.
};

// Chooses layouts, then schedules each call, given in the order in which they run. Repacked weights are
// appended to `values`, and calls' inputs change to match: some constants end up unread. No value changes its
// size.
void schedule_for_cpu(std::vector<Call>& calls, std::vector<Value>& values, const Target& target);

}  // namespace vtakit::codegen
