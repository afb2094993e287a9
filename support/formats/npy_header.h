// The header of a .npy file, for readers that take the elements a part at a time.
#pragma once

#include <span>

#include "support/tensor.h"

namespace vtakit {

struct NpyHeader {
  DType dtype = DType::kFloat32;
  Shape shape;
  bool fortran_order = false;
  bool big_endian = false;
  int64_t data_offset = 0;
};

// `content` need not go on past the header.
NpyHeader parse_npy_header(std::span<const std::byte> content);
// The tensor that the header describes, from just the bytes of its elements.
Tensor decode_npy(const NpyHeader& header, std::span<const std::byte> data);

}  // namespace vtakit
