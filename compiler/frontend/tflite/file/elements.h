// Makes a dense tensor of the bytes that a file holds for a constant.
#pragma once

#include <span>

#include "compiler/frontend/tflite/file/schema.h"
#include "compiler/frontend/tflite/file/table.h"

namespace vtakit::tflite {

Tensor read_dense(std::span<const std::byte> bytes, const schema::ElementType& type, const Shape& shape,
                  Budget& budget);

// `bytes` holds only the elements that `sparsity` lists. The others are zero.
Tensor read_sparse(std::span<const std::byte> bytes, const schema::ElementType& type, const Shape& shape,
                   const Table& sparsity, Budget& budget);

}  // namespace vtakit::tflite
