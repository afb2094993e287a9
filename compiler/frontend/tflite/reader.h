// Reads a TFLite (LiteRT) model. The file is not trusted.
#pragma once

#include <span>

#include "compiler/frontend/source/source.h"

namespace vtakit::tflite {

bool is_tflite(std::span<const std::byte> content);

// Inputs and outputs keep the file's names, order, types and layout.
importer::SourceModel read_tflite_model(std::span<const std::byte> content);

}  // namespace vtakit::tflite
