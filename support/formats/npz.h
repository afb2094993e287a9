// NumPy's .npz files: ZIP archives of .npy files.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/tensor.h"

namespace vtakit {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

bool is_zip(std::span<const std::byte> content);

// The arrays that numpy.savez or numpy.savez_compressed stored, in order. Unpacked, they may take up to
// kMaxFileBytes in all.
std::vector<NamedTensor> parse_npz(std::span<const std::byte> content);

}  // namespace vtakit
