// The header of a .npy file, for readers that take the elements a part at a time.
#pragma once

#include <functional>
#include <span>

#include "support/tensor.h"

namespace vtakit {

inline constexpr int64_t kMaxNpyHeaderBytes = 1 << 16;

struct NpyHeader {
  DType dtype = DType::kFloat32;
  Shape shape;
  bool fortran_order = false;
  bool big_endian = false;
  int64_t data_offset = 0;
};

// `content` need not go on past the header.
NpyHeader parse_npy_header(std::span<const std::byte> content);
// The tensor that the header describes. `fill` gives the bytes of its elements, as the file has them.
Tensor read_npy_elements(const NpyHeader& header, const std::function<void(std::span<std::byte>)>& fill);

}  // namespace vtakit
