// OneFlow's operators in terms of ONNX's.
#pragma once

#include "compiler/frontend/oneflow/mlir.h"
#include "compiler/frontend/source/source.h"

namespace vtakit::oneflow {

inline constexpr int64_t kOpset = 18;

bool is_supported(std::string_view op);

// Appends the nodes that compute `operation.result`. Values keep their names in the MLIR text.
// Returns the elements of the constants that it made.
int64_t translate(const Operation& operation, importer::SourceGraph& graph);

}  // namespace vtakit::oneflow
