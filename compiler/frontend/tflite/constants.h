// Rearranges weights as they are read, which is many times quicker than folding nodes that would.
#pragma once

#include "compiler/frontend/tflite/file/model.h"

namespace vtakit::tflite {

// `order` must be a permutation of the tensor's axes.
Tensor transposed(const Tensor& tensor, const Ints& order);

// As float32. Without a grid, the elements keep their values.
Tensor dequantised(const Tensor& tensor, const std::optional<Grid>& grid);

}  // namespace vtakit::tflite
