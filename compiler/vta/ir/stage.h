// The stages of a layer's epilogue: what happens to its core's result, element by element.
//
// They are the model's own nodes, in the model's order. Fusion only joins lists of them, and --verify runs
// them one by one. Folding them into few ALU passes is the back end's work, which --verify so checks too.
//
// Each stage gives its exact result with apply(), and prints with text().
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/vta/ir/types.h"

namespace vtakit::accel {

// Where in the output a value lies.
struct Element {
  int64_t channel = 0;
  // Another tensor's real value at the same place.
  std::function<double(const Operand&)> read;
};

// These take a real number to a real number.

struct Scale {
  std::vector<Affine> channels;

  double apply(double x, const Element& at) const { return channels[at.channel](x); }
  std::string text() const {
    if (std::ranges::count(channels, channels[0]) != std::ssize(channels)) return "scale per channel";
    return fmt::format("scale by {:.4g}, add {:.4g}", channels[0].scale, channels[0].bias);
  }
};

struct Clamp {
  Range range;

  double apply(double x, const Element& /*at*/) const { return range.clamp(x); }
  std::string text() const { return fmt::format("clamp [{:.4g}, {:.4g}]", range.min, range.max); }
};

struct LeakyRelu {
  double slope = 1;

  double apply(double x, const Element& /*at*/) const { return x < 0 ? x * slope : x; }
  std::string text() const { return fmt::format("leaky_relu {:.4g}", slope); }
};

// A LeakyRelu with a slope for each channel.
struct PRelu {
  std::vector<double> channels;

  double apply(double x, const Element& at) const { return x < 0 ? x * channels[at.channel] : x; }
  static std::string text() { return "prelu"; }
};

// Multiplies by a tensor of the output's shape. Like a residual, it may be a part that repeats its elements.
struct Gate {
  Operand factor;

  double apply(double x, const Element& at) const { return x * at.read(factor); }
  std::string text() const { return "gate " + to_string(factor); }
};

// Adds a tensor of the output's shape. A negative scale subtracts it.
struct Residual {
  Operand addend;

  double apply(double x, const Element& at) const { return x + at.read(addend); }
  std::string text() const { return "residual " + to_string(addend); }
};

// From a real number to an integer: saturates, and rounds to the nearest.
struct Quantize {
  Quantization quantization;
  IntType type = kInt8;

  // Not rounded yet, since the arithmetic contract is about the distance from this.
  double apply(double x, const Element& /*at*/) const {
    return representable({}, type).clamp(x / quantization.scale + quantization.zero_point);
  }
  std::string text() const {
    return fmt::format("quantize {} ({})", to_string(type), to_string(quantization));
  }
};

// From an integer to a real number.
struct Dequantize {
  Quantization quantization;

  double apply(double x, const Element& /*at*/) const {
    return quantization.scale * (x - quantization.zero_point);
  }
  std::string text() const { return fmt::format("dequantize ({})", to_string(quantization)); }
};

// From an integer to an integer: entry i is the result for index_type.min() + i.
struct Lookup {
  std::vector<int32_t> entries;
  IntType index_type = kInt8;
  IntType type = kInt8;

  double apply(double x, const Element& /*at*/) const {
    return entries[static_cast<int64_t>(x) - index_type.min()];
  }
  std::string text() const { return fmt::format("lookup {} -> {}", to_string(index_type), to_string(type)); }
};

using Stage = std::variant<Scale, Clamp, LeakyRelu, Residual, Quantize, Dequantize, Lookup, PRelu, Gate>;

}  // namespace vtakit::accel
