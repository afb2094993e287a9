// What every front end makes of its file, in plain structs. Values go by name. Operators are ONNX's, in the
// form that they have in the model's opset, so a reader of another format translates its own into those.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/frontend/source/metadata.h"
#include "compiler/graph/graph.h"

namespace vtakit::importer {

inline constexpr int64_t kNewestOpset = 29;
// With functions expanded and the bodies of loops counted.
inline constexpr int64_t kMaxNodes = 1'000'000;
// Of subgraphs and function calls together.
inline constexpr int kMaxNesting = 32;

struct SourceGraph;

struct SourceNode {
  // With its domain, unless that is the standard one: "com.microsoft.QGemm".
  std::string op;
  std::string name;
  // An empty name stands for one that is left out.
  Texts inputs;
  Texts outputs;
  Attributes attributes;
  std::map<std::string, SourceGraph> graphs;
  // In a function's body: the attributes that take their value from one of the call's.
  std::map<std::string, std::string> references;
};

struct SourceInput {
  std::string name;
  std::optional<DType> dtype;
  std::optional<Shape> shape;
  // For each axis, the name of its symbolic size, or nothing.
  Texts symbols;
};

struct SourceGraph {
  std::vector<SourceInput> inputs;
  Texts outputs;
  std::map<std::string, Tensor> initializers;
  std::vector<SourceNode> nodes;
  // The values that it takes from the graphs around it.
  std::set<std::string> captures;
};

struct SourceFunction {
  SourceGraph body;
  Attributes defaults;
  int64_t opset = 0;
};

struct SourceModel {
  int64_t opset = 0;
  SourceGraph graph;
  std::map<std::string, SourceFunction> functions;
  ModelMetadata metadata;
  // What the file holds that these structs cannot, such as "element type string".
  std::set<std::string> unsupported;
  // What a user should know about how it runs here.
  Texts notes;
  // Of the tensors that its files hold in full. Folding may compute a multiple of that.
  int64_t constant_elements = 0;
  // All that it was read from.
  std::set<std::filesystem::path> files;
};

// Drops the nodes that no output needs, puts each of the rest after those it reads from, and finds the
// captures. Fails on a cycle. The graphs inside its nodes must be in order already.
void sort_topologically(SourceGraph& graph);

// Fails with one message that lists all that the model needs and the compiler lacks; or past the limits
// above.
void require_supported(const SourceModel& model);

// The inputs of the model whose values, and not just whose shapes, decide a shape or an axis.
std::set<std::string> shaping_inputs(const SourceModel& model);

// "float8e4m3fn", for ONNX's number of an element type.
std::string element_type_name(int64_t number);

}  // namespace vtakit::importer
