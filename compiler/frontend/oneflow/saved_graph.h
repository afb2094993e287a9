// Reads the folder that OneFlow 0.9 writes for `flow.save(graph, folder)`. The folder is not trusted.
#pragma once

#include <filesystem>

#include "compiler/frontend/source/source.h"

namespace vtakit::oneflow {

// Beside it, each variable has a folder with the files `meta` and `out`.
inline constexpr const char* kGraphFile = "model.mlir";

// The inputs are called input_0, input_1 and so on, and the outputs likewise. Layers keep OneFlow's names.
importer::SourceModel read_saved_graph(const std::filesystem::path& folder);

}  // namespace vtakit::oneflow
