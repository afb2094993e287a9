// Reads a model in any format that vtakit knows. No file is trusted.
//
// A format's reader is a library beside source/ that makes an importer::SourceModel. To add one, give it a
// branch in read_model.cc, and take its signature out of source/other_formats.cc.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "compiler/frontend/source/parsed_model.h"

namespace vtakit {

// An ONNX or TFLite file, or a graph that OneFlow saved: its folder, or the model.mlir in that.
ParsedModel read_model(const std::filesystem::path& path);
// From the bytes of a file. Messages call the model `name`.
ParsedModel read_model(const std::string& name, std::span<const std::byte> content);

// The files that read_model would read. It does not use up a pipe.
std::vector<std::filesystem::path> model_files(const std::filesystem::path& path);

}  // namespace vtakit
