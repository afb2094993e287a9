// Builds small quantised graphs. Each node runs on the interpreter as it is added, so that scales can be
// calibrated on the one sample that the test will use.
#pragma once

#include <map>

#include "compiler/ops/builder.h"
#include "compiler/vta/capabilities/constants.h"
#include "simulator/random/dice.h"

namespace vtakit::placement {

struct WeightStyle {
  DType type = DType::kInt8;
  bool per_channel = true;
  std::vector<int> zero_points{0};  // repeated over the channels
};

// A node is named after its operator and numbered from 1: "Conv1", "Conv2", "Relu1".
class Net {
 public:
  explicit Net(uint64_t seed = 1, DType activations = DType::kInt8)
      : dice_(seed), activations_(activations) {}

  const Graph& graph() const { return graph_; }
  const Shape& shape(ValueId id) const { return graph_.type(id).shape; }
  std::vector<Tensor> inputs() const;
  random_programs::Dice& dice() { return dice_; }
  double uniform(double low, double high);
  // The type that is quantised to from here on.
  void set_activations(DType type) { activations_ = type; }

  // Activations are real numbers, here and below.
  ValueId real_input(const Shape& shape, double low = -1, double high = 1);
  ValueId real_input(Tensor values);
  ValueId input(const Shape& shape, double low = -1, double high = 1) {
    return quantized(real_input(shape, low, high));
  }
  void output(ValueId id) { graph_.add_output("y" + std::to_string(graph_.outputs.size()), id); }
  void output(const std::string& name, ValueId id) { graph_.add_output(name, id); }

  ValueId add(const std::string& op, std::vector<ValueId> inputs, Attributes attributes = {});
  ValueId layer(const std::string& op, std::vector<ValueId> inputs, Attributes attributes = {}) {
    return quantized(add(op, std::move(inputs), std::move(attributes)));
  }

  std::vector<ValueId> split(ValueId x, int64_t axis, const Ints& sizes);

  // QuantizeLinear and DequantizeLinear, over this share of the value's range.
  ValueId quantized(ValueId id, double coverage = 1);
  ValueId quantized(ValueId id, double scale, int zero_point);
  // With the scale and zero point of a value that quantized() gave.
  ValueId quantized_like(ValueId id, ValueId model);
  // The integers behind such a value, and the way back.
  ValueId stored(ValueId id) const { return producer_of(id).inputs[0]; }
  ValueId dequantized_like(ValueId stored, ValueId model);
  // Such a value in fewer bits, by a Clip on its integers.
  ValueId narrowed(ValueId id, int bits);
  // The scale of such a value, or else what it would be.
  double step(ValueId id) const;
  // The same as if it had 8 bits.
  double byte_step(ValueId id) const;

  ValueId scalar(double value, DType type = DType::kFloat32) { return Builder(graph_).scalar(type, value); }
  ValueId ints(const Ints& values) { return Builder(graph_).ints(values); }
  ValueId floats(const std::vector<float>& values);
  ValueId reals(const Shape& shape, double low, double high);
  // Scales lie between 0.003 and 0.02.
  ValueId weights(const Shape& shape, int64_t channel_axis, const WeightStyle& style = {});

  // Not yet quantised. A convolution keeps the size, strides aside, unless it is given pads.
  ValueId conv(ValueId x, int64_t channels, int64_t kernel, Attributes attributes = {},
               const WeightStyle& style = {});
  ValueId dense(ValueId x, int64_t columns) {
    return add("MatMul", {x, weights({shape(x).back(), columns}, 1)});
  }

 private:
  const Node& producer_of(ValueId id) const;
  std::pair<double, double> range_of(ValueId id) const;

  Graph graph_;
  random_programs::Dice dice_;
  DType activations_;
  std::map<ValueId, Tensor> values_;
  std::map<std::string, int> counts_;
};

// Runs one node on the interpreter. `values` has its inputs that are no constants, and gets its outputs.
void evaluate_node(const Graph& graph, const Node& node, std::map<ValueId, Tensor>& values);

}  // namespace vtakit::placement
