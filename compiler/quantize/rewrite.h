// Carries out a plan: puts QuantizeLinear and DequantizeLinear into the graph.
#pragma once

#include "compiler/quantize/calibrated.h"
#include "compiler/quantize/widths.h"

namespace vtakit::quantize {

// A constant that one product alone adds to its channels.
struct Bias {
  ValueId constant = kNoValue;  // Of int32; of float32 for a MatMul, and for a 16-bit input.
  std::vector<float> steps;     // For each channel, the unit of the product's integer sums.
};

struct Rewritten {
  Graph graph;                           // The original's values keep their ids.
  std::map<ValueId, ValueId> rounded;    // For each activation, the result of its DequantizeLinear.
  std::set<ValueId> four_bit_constants;  // Of int8, in the graph.
  std::map<ValueId, Bias> biases;        // By the result of their product.
  std::set<ValueId> quantized;           // The results of the quantised nodes.

  // What stands for a value of the original, to a node in float or among the outputs.
  ValueId result_of(ValueId id) const {
    return quantized.contains(id) && rounded.contains(id) ? rounded.at(id) : id;
  }

  // Adds a whole number of steps to each channel.
  void move_bias(ValueId product_result, std::span<const float> steps);
};

Rewritten rewrite(const Calibrated& model, const Widths& widths);

}  // namespace vtakit::quantize
