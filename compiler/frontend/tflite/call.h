// One TFLite operator on its way into the source graph.
#pragma once

#include <map>
#include <vector>

#include "compiler/frontend/tflite/value.h"

namespace vtakit::tflite {

// What all the subgraphs of a model share while they are translated.
struct Context {
  const Model& model;
  Draft draft;
  // Whether activations are quantised. If they are not, weights that are become floats as they are read.
  bool is_statically_quantised = false;
  // The resource variables, by their handles' names.
  std::map<Name, Value> variables;
  int depth = 0;
};

// The values of one use of a subgraph.
class Frame {
 public:
  explicit Frame(const Subgraph& subgraph) : subgraph_(subgraph) {}

  const TensorInfo& info(int64_t tensor) const { return subgraph_.tensors[tensor]; }
  bool is_written(int64_t tensor) const { return values_.contains(tensor); }
  void write(int64_t tensor, Value value) { values_[tensor] = std::move(value); }
  Value& read(int64_t tensor, Budget& budget);

 private:
  const Subgraph& subgraph_;
  std::map<int64_t, Value> values_;
};

// A tensor of real zeros.
Tensor initial_state(const TensorInfo& tensor, Budget& budget);

// A quantised operator is its float form between DequantizeLinear and QuantizeLinear, so `real` and `give`
// let one translation serve every type. Operators that only move elements use `stored` and `give_stored`.
class Call : public Writer {
 public:
  Call(Context& context, Frame& frame, const Operation& operation, std::string_view onnx_op);

  Context& context() const { return context_; }
  const Operation& operation() const { return operation_; }
  // For a translation that serves several operators.
  const std::string& onnx_op() const { return onnx_op_; }
  // An option that is missing is zero.
  int64_t option(std::string_view name) const { return operation_.options.integer(name, 0); }
  double real_option(std::string_view name) const { return operation_.options.real(name, 0); }

  bool has(size_t input) const;
  const TensorInfo& info(size_t input) const { return frame_.info(tensor_at(input)); }
  const TensorInfo& result(size_t output = 0) const;
  const TensorInfo& intermediate(size_t index) const { return frame_.info(operation_.intermediates[index]); }
  int64_t rank(size_t input) const { return std::ssize(info(input).shape); }
  // Of the values that `real` gives.
  DType real_type(size_t input = 0) const;
  // True of a recurrent state that no operator has touched, and so is zero.
  bool is_fresh(size_t input) const;

  Value& value(size_t input) { return frame_.read(tensor_at(input), budget()); }
  // The order in which an operator that broadcasts its first `count` inputs reads them most cheaply.
  Order common_order(size_t count);

  Name stored(size_t input, const Order& order = {});
  Name real(size_t input, const Order& order = {});
  // As `real`, for what multiplies input 0.
  Name weights(size_t input, const Order& order = {});
  // As int64.
  Name indices(size_t input) { return cast(stored(input), DType::kInt64); }
  // Fails unless the input is a constant.
  Ints constant_ints(size_t input);

  // One of the schema's fused activation functions.
  Name activate(const Name& x, int64_t activation);
  // Applies the fused activation, and rounds to the output's grid.
  void give(const Name& real, const Order& order = {}, size_t output = 0);
  void give_stored(const Name& stored, const Order& order = {}, size_t output = 0);
  void give_value(Value value, size_t output = 0);
  // For the next operator that reads this state.
  void update_state(size_t input, const Name& real);

  // The first value that was given, ahead of its activation.
  const Name& principal() const { return principal_; }

 private:
  int64_t tensor_at(size_t input) const;
  Name as_floats(const Tensor& constant, const std::optional<Grid>& grid, const Order& order);
  Name rounded(const Name& real, const TensorInfo& tensor);

  Context& context_;
  Frame& frame_;
  const Operation& operation_;
  std::string onnx_op_;
  Name principal_;
};

// Whether the tensor's integers stand for real numbers. TFLite computes on wider ones as they are, even if
// they have a scale.
inline bool is_quantised(const TensorInfo& tensor) { return tensor.grid && size_of(tensor.dtype) <= 2; }

// A short name for the layer that computes this tensor.
std::string layer_name(const TensorInfo& tensor, std::string_view fallback);

}  // namespace vtakit::tflite
