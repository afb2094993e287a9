// From ONNX's protobuf messages to tensors.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "support/tensor.h"

namespace vtakit::importer {

// Whether ONNX's element type is int4 or uint4, which read_tensor widens to 8 bits.
bool is_four_bit(int64_t element_type);

// External data lies beside the file `model`, as external_file() demands.
Tensor read_tensor(const onnx::TensorProto& proto, const std::filesystem::path& model);
Tensor read_tensor(const onnx::SparseTensorProto& proto, const std::filesystem::path& model);

}  // namespace vtakit::importer
