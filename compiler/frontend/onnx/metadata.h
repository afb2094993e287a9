// A model's metadata, to and from ONNX's messages.
#pragma once

#include "compiler/frontend/source/metadata.h"

namespace onnx {
class ModelProto;
}

namespace vtakit {

ModelMetadata read_metadata(const onnx::ModelProto& proto);
// The graph must have its inputs and outputs already.
void write_metadata(const ModelMetadata& metadata, onnx::ModelProto& proto);

}  // namespace vtakit
