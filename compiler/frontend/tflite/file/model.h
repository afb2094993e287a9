// A TFLite file as plain structs, in which every index is in range.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/frontend/tflite/file/budget.h"
#include "compiler/graph/graph.h"

namespace vtakit::tflite {

// real = scale * (integer - zero point), for the whole tensor or for each slice of an axis.
struct Grid {
  std::vector<float> scales;
  Ints zero_points;  // One for each scale.
  int64_t axis = 0;
};

struct TensorInfo {
  std::string name;
  // Integers of 2 or 4 bits are widened to 8.
  DType dtype = DType::kFloat32;
  bool is_complex = false;
  // What it needs that vtakit does not have, such as "element type STRING".
  std::string lacking;
  // With 1 for each size that is left open.
  Shape shape;
  // The shape with kDynamic for those. Empty in files that have none.
  Shape signature;
  std::optional<Grid> grid;
  // Dense, however the file holds it.
  std::optional<Tensor> constant;
  // The state of a recurrent operator.
  bool is_variable = false;
};

// Stands for an optional input that is left out.
inline constexpr int64_t kNoTensor = -1;

struct Operation {
  // The schema's name, such as "CONV_2D", or a custom operator's own.
  std::string op;
  // Indices into Subgraph::tensors.
  Ints inputs;
  Ints outputs;
  Ints intermediates;
  // Under the names that schema.cc gives them. Those that have their default value may be missing.
  Attributes options;
  // Indices into Model::subgraphs, for control flow.
  Ints subgraphs;
};

struct Subgraph {
  std::vector<TensorInfo> tensors;
  Ints inputs;
  Ints outputs;
  // In execution order.
  std::vector<Operation> operations;
};

struct Model {
  // The first is the model itself.
  std::vector<Subgraph> subgraphs;
};

Model parse_model(std::span<const std::byte> content, Budget& budget);

}  // namespace vtakit::tflite
