// The stages of a layer's epilogue: what happens to its core's result, element by element.
//
// They are the model's own nodes, in the model's order. Fusion only joins lists of them, and --verify runs
// them one by one. Folding them into few ALU passes is the back end's work, which --verify so checks too.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/vta/ir/types.h"

namespace vtakit::accel {

// These take a real number to a real number.

struct Scale {
  std::vector<Affine> channels;
};

struct Clamp {
  Range range;
};

struct LeakyRelu {
  double slope = 1;
};

// Adds a tensor of the output's shape. A negative scale subtracts it.
struct Residual {
  Operand addend;
};

// From a real number to an integer: rounds to the nearest, and saturates.
struct Quantize {
  Quantization quantization;
  IntType type = kInt8;
};

// From an integer to a real number.
struct Dequantize {
  Quantization quantization;
};

// From an integer to an integer: entry i is the result for index_type.min() + i.
struct Lookup {
  std::vector<int32_t> entries;
  IntType index_type = kInt8;
  IntType type = kInt8;
};

using Stage = std::variant<Scale, Clamp, LeakyRelu, Residual, Quantize, Dequantize, Lookup>;

// Where in the output a value lies.
struct Element {
  int64_t channel = 0;
  // Another tensor's real value at the same place.
  std::function<double(const Operand&)> read;
};

// The stage's exact result. That of a Quantize is not rounded yet.
double evaluate(const Stage& stage, double value, const Element& element);

std::string to_string(const Stage& stage);

}  // namespace vtakit::accel
