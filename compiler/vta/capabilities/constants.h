// Reads a graph's constants: scales and zero points, quantised weights, and real operands.
#pragma once

#include <optional>
#include <vector>

#include "compiler/graph/graph.h"
#include "compiler/vta/ir/layer.h"
#include "compiler/vta/ir/refusal.h"

namespace vtakit::placement {

using accel::Reason;
using accel::Refusal;
using accel::refuse;
using accel::refuse_unless;

inline bool is_8_bit(DType type) { return type == DType::kInt8 || type == DType::kUint8; }

inline bool is_16_bit(DType type) { return type == DType::kInt16 || type == DType::kUint16; }

// Whether the device holds activations of this type.
inline bool is_device_integer(DType type) { return is_8_bit(type) || is_16_bit(type); }

// The device stores only signed integers, so it takes an offset off the others.
inline accel::IntType device_type(DType type) { return is_16_bit(type) ? accel::kInt16 : accel::kInt8; }
inline int storage_offset(DType type) {
  return type == DType::kUint8 || type == DType::kUint16 ? static_cast<int>(-device_type(type).min()) : 0;
}

// ONNX counts a negative axis from the back.
inline int64_t from_front(int64_t axis, int64_t rank) { return axis < 0 ? axis + rank : axis; }

inline bool is_conversion(const Node& node) {
  return node.op == "QuantizeLinear" || node.op == "DequantizeLinear";
}

// A constant of any type, after its dequantisation if it has one.
struct RealConstant {
  Shape shape;
  std::vector<double> values;
};

struct Weights {
  Tensor stored;  // int8 or uint8
  std::vector<accel::Quantization> quantization;
  std::optional<int64_t> axis;  // along which `quantization` runs, unless it has one entry

  // Of the element at a row-major index.
  const accel::Quantization& quantization_at(int64_t index) const;
};

// It raises a Refusal for what the accelerator cannot use.
class Constants {
 public:
  Constants(const Graph& graph, const Uses& uses) : graph_(graph), uses_(uses) {}

  const Graph& graph() const { return graph_; }
  const Shape& shape(ValueId id) const { return graph_.type(id).shape; }

  // Whether `id` is a constant or a dequantised one.
  bool contains(ValueId id) const;

  RealConstant reals(ValueId id) const;
  double scalar(ValueId id) const;
  Ints ints(ValueId id) const;
  Weights weights(ValueId id) const;

  // That of a QuantizeLinear or DequantizeLinear of a whole activation, as the device stores it.
  accel::Quantize rounding(const Node& conversion) const;

 private:
  const Node* dequantization_of(ValueId id) const;
  Weights with_quantization(const Node& conversion, Tensor stored) const;

  const Graph& graph_;
  const Uses& uses_;
};

}  // namespace vtakit::placement
