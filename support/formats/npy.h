// NumPy's .npy files.
#pragma once

#include <filesystem>
#include <span>

#include "support/files.h"
#include "support/tensor.h"

namespace vtakit {

inline constexpr int64_t kMaxNpyRank = 64;

bool is_npy(std::span<const std::byte> content);

// Reads versions 1 to 3, in either byte order and either axis order.
Tensor parse_npy(std::span<const std::byte> content);
// Version 1, little-endian, row-major. NumPy has no bfloat16, so its bits are stored as uint16.
Bytes serialize_npy(const Tensor& tensor);

// Errors name the file.
Tensor read_npy(const std::filesystem::path& path);
void write_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace vtakit
