// Carries out a plan: puts QuantizeLinear and DequantizeLinear into the graph.
#pragma once

#include "compiler/quantize/calibration.h"

namespace vtakit::quantize {

// A constant that one product alone adds to its channels.
struct Bias {
  ValueId constant = kNoValue;  // Of int32, or for a MatMul of float32.
  std::vector<float> steps;     // For each channel, the unit of the product's integer sums.
};

struct Rewritten {
  Graph graph;                           // The original's values keep their ids.
  std::map<ValueId, ValueId> rounded;    // For each activation, the result of its DequantizeLinear.
  std::map<ValueId, double> weights_db;  // By the result of their product.
  std::map<ValueId, Bias> biases;        // Likewise.
  std::set<ValueId> quantized;           // The results of the quantised nodes.

  // What stands for a value of the original, to a node in float or among the outputs.
  ValueId result_of(ValueId id) const {
    return quantized.contains(id) && rounded.contains(id) ? rounded.at(id) : id;
  }

  // Adds a whole number of steps to each channel.
  void move_bias(ValueId product_result, std::span<const float> steps);
};

Rewritten rewrite(const Graph& original, const Plan& plan, const Calibration& calibration,
                  const Options& options);

}  // namespace vtakit::quantize
