// A TFLite tensor in the source graph.
//
// TFLite's images are NHWC, and ONNX's NCHW. A value stays in the order that its producer wrote, and is
// transposed only for a reader that needs the other. So a network has transposes at its ends alone.
#pragma once

#include <map>
#include <optional>

#include "compiler/frontend/tflite/writer.h"

namespace vtakit::tflite {

// The file's axes, in the order in which a value has them. Empty for the file's own order.
using Order = Ints;
inline const Order kChannelsFirst{0, 3, 1, 2};

// Where an axis of the file lies in that order. A negative one counts from the end.
int64_t axis_within(const Order& order, int64_t axis);

class Value {
 public:
  Value() = default;
  explicit Value(Name name, Order order = {}) : name_(std::move(name)), order_(std::move(order)) {}
  explicit Value(Tensor constant) : constant_(std::move(constant)) {}

  const Name& name() const { return name_; }
  const Order& order() const { return order_; }
  const std::optional<Tensor>& constant() const { return constant_; }

  // The same value, for another graph, which cannot see what was derived from it here.
  Value shared() const { return constant_ ? Value(*constant_) : Value(name_, order_); }

  // Its elements as they are. A constant of too few axes gets more in front, as in broadcasting.
  Name stored(Writer& writer, const Order& order = {});
  // Through a DequantizeLinear.
  Name dequantized(Writer& writer, const Grid& grid, DType dtype, const Order& order = {});

 private:
  Name rearranged(Writer& writer, const Order& order) const;

  Name name_;
  Order order_;
  std::optional<Tensor> constant_;
  std::map<Order, Name> stored_;
  std::map<Order, Name> dequantized_;
};

}  // namespace vtakit::tflite
