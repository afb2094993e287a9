// Writes a graph as a standard ONNX model.
#pragma once

#include <map>
#include <set>
#include <string>

#include "compiler/frontend/source/metadata.h"
#include "compiler/graph/graph.h"
#include "support/files.h"

namespace vtakit {

struct ExportOptions {
  // Operators that came after opset 18 need that of the model that they came from.
  int64_t least_opset = 0;
  // By input: for each axis, the name of its size if that is dynamic.
  std::map<std::string, Texts> symbols;
  ModelMetadata metadata;
  // Constants of int8, in the main graph, to be written as int4.
  std::set<ValueId> four_bit_constants;
};

// Fails on an operator of our own.
Bytes export_onnx(const Graph& graph, const ExportOptions& options = {});

}  // namespace vtakit
