// Picks the front end for what the user names as a model.
#pragma once

#include <filesystem>

#include "compiler/frontend/onnx/import.h"

namespace vtakit {

// An ONNX file, or a graph that OneFlow saved: its folder, or the model.mlir in that.
OnnxModel open_model(const std::filesystem::path& path);

// The files that open_model would read. It does not use up a pipe.
std::vector<std::filesystem::path> model_files(const std::filesystem::path& path);

}  // namespace vtakit
