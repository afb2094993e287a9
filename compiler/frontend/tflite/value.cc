#include "compiler/frontend/tflite/value.h"

#include <algorithm>

#include "compiler/frontend/tflite/constants.h"

namespace vtakit::tflite {

int64_t axis_within(const Order& order, int64_t axis) {
  if (order.empty()) return axis;
  const auto found = std::ranges::find(order, axis < 0 ? axis + std::ssize(order) : axis);
  require(found != order.end(), "a tensor of {} axes has no axis {}", order.size(), axis);
  return found - order.begin();
}

Name Value::stored(Writer& writer, const Order& order) {
  if (!stored_.contains(order)) stored_[order] = rearranged(writer, order);
  return stored_[order];
}

Name Value::dequantized(Writer& writer, const Grid& grid, DType dtype, const Order& order) {
  if (!dequantized_.contains(order)) {
    const Name integers = stored(writer, order);
    const int64_t added_axes = constant_ && !order.empty() ? std::ssize(order) - constant_->rank() : 0;
    const int64_t axis = grid.scales.size() == 1 ? 0 : axis_within(order, grid.axis + added_axes);
    dequantized_[order] = writer.dequantize(integers, {grid.scales, grid.zero_points, axis}, dtype);
  }
  return dequantized_[order];
}

Name Value::rearranged(Writer& writer, const Order& order) const {
  if (constant_) {
    if (order.empty()) return writer.constant(*constant_);
    Shape shape = constant_->shape();
    require(shape.size() <= order.size(), "it has a constant of {}, and needs {} axes", format_shape(shape),
            order.size());
    shape.insert(shape.begin(), order.size() - shape.size(), 1);
    writer.budget().spend(std::ssize(constant_->bytes()));
    return writer.constant(transposed(constant_->reshaped(shape), order));
  }
  if (order == order_) return name_;
  Ints moves;
  for (size_t k = 0; k < std::max(order.size(), order_.size()); ++k)
    moves.push_back(axis_within(order_, k < order.size() ? order[k] : static_cast<int64_t>(k)));
  return writer.transpose(name_, moves);
}

}  // namespace vtakit::tflite
