// A model as some front end read it, which can be imported into the graph IR for any input shapes.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"

namespace vtakit {

namespace importer {
struct SourceModel;
}

struct ImportOptions {
  // Shapes of inputs, by name. A symbolic size that no shape here settles is 1 on a first axis, and an error
  // on any other. A size given as kDynamic stays open, in a graph that can be exported but not compiled.
  std::map<std::string, Shape> shapes;
  // Inputs whose values are at hand, by name. One that fixes a shape or an axis is compiled in: it stays in
  // Graph::inputs, and nothing reads it. The others are ignored.
  std::map<std::string, Tensor> values;
};

// Copies share the model.
class ParsedModel {
 public:
  // Messages call the model `name`. Fails if it needs what the compiler does not support.
  ParsedModel(std::string name, importer::SourceModel source);

  const std::string& name() const;
  const importer::SourceModel& source() const;

  // All that it was read from, external data included, as absolute paths.
  std::vector<std::filesystem::path> files() const;

  // The inputs that have no initialiser, in graph order. A symbolic size is kDynamic.
  std::vector<Value> inputs() const;
  // False for an input that leaves even its rank open.
  bool declares_shape(size_t input) const;

  // The graph in canonical form, with static inputs and its constants folded.
  Graph import(const ImportOptions& options = {}) const;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace vtakit
