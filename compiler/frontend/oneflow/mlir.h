// The part of MLIR's text form that OneFlow writes: one job, and an operation on each line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/graph/graph.h"

namespace vtakit::oneflow {

struct Operation {
  std::string op;  // Without its dialect: "conv2d".
  int line = 0;
  Texts operands;
  std::vector<TensorType> operand_types;
  // Of its first result. The others serve training.
  std::string result;
  TensorType type;
  // Strings, numbers, booleans as integers, and lists of integers. Other kinds are left out.
  Attributes attributes;
};

// Errors name the line.
std::vector<Operation> parse_operations(std::string_view text);

}  // namespace vtakit::oneflow
