#include "compiler/frontend/tflite/constants.h"

#include <cstring>
#include <utility>

namespace vtakit::tflite {
namespace {

int64_t stride_of(const Tensor& tensor, int64_t axis) {
  return element_count(std::span(tensor.shape()).subspan(axis + 1));
}

}  // namespace

Tensor transposed(const Tensor& tensor, const Ints& order) {
  Shape shape;
  Ints strides;
  for (const int64_t axis : order) {
    shape.push_back(tensor.shape()[axis]);
    strides.push_back(stride_of(tensor, axis));
  }
  Tensor result(tensor.dtype(), shape);
  const int64_t size = size_of(tensor.dtype());
  const std::byte* from = tensor.bytes().data();
  std::byte* to = result.bytes().data();
  Ints index(shape.size());
  for (int64_t i = 0, source = 0; i < result.count(); ++i) {
    std::memcpy(to + i * size, from + source * size, size);
    for (int64_t axis = result.rank() - 1; axis >= 0; --axis) {
      source += strides[axis];
      if (++index[axis] < shape[axis]) break;
      source -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return result;
}

Tensor dequantised(const Tensor& tensor, const std::optional<Grid>& grid) {
  const auto& [scales, zero_points, axis] = grid.value_or(Grid{{1}, {0}});
  require(scales.size() == 1 || (axis < tensor.rank() && tensor.shape()[axis] == std::ssize(scales)),
          "a constant of {} has {} scales", format_shape(tensor.shape()), scales.size());
  const int64_t stride = scales.size() == 1 ? 1 : stride_of(tensor, axis);
  Tensor result(DType::kFloat32, tensor.shape());
  const std::span<float> values = result.values<float>();
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const size_t slice = i / stride % scales.size();
    values[i] =
        static_cast<float>(tensor.as_double(i) - static_cast<double>(zero_points[slice])) * scales[slice];
  }
  return result;
}

}  // namespace vtakit::tflite
