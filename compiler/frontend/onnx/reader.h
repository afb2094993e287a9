// Reads ONNX models and tensors. Neither is trusted.
#pragma once

#include <filesystem>

#include "compiler/frontend/source/source.h"
#include "support/files.h"

namespace vtakit {
namespace importer {

// `content` is that of the file at `path`, beside which any external data lies. Errors name the file.
SourceModel read_onnx_model(const std::filesystem::path& path, Bytes content);

}  // namespace importer

// A TensorProto file, as in ONNX's test data.
Tensor read_onnx_tensor(const std::filesystem::path& path);

}  // namespace vtakit
