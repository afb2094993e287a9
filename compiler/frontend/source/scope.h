// Imports the nodes of a source graph or function into a Graph.
#pragma once

#include <string>
#include <unordered_map>

#include "compiler/frontend/source/partial_shapes.h"
#include "compiler/frontend/source/rewrites.h"
#include "compiler/frontend/source/source.h"

namespace vtakit::importer {

// What all the scopes of one import share.
struct ImportState {
  const SourceModel& model;
  // What is left of Graph::folding_budget, for all the graphs together.
  int64_t folding_budget;
  int64_t nodes = 0;
  // How often each layer name has been given.
  std::unordered_map<std::string, int> layer_names;
  Sequences sequences;
};

// A set of named values in one graph.
class Scope {
 public:
  Scope(ImportState& state, Graph& graph);

  // An empty scope, one level deeper, that adds its nodes to `graph`. Its source is imported `copies` times.
  Scope nested(Graph& graph, int64_t copies = 1) const;

  Builder& build() { return build_; }
  Sequences& sequences() { return state_.sequences; }
  int64_t opset() const { return opset_; }
  void bind(const std::string& name, ValueId id) { values_[name] = id; }
  // kNoValue for the empty name.
  ValueId find(const std::string& name) const;

  // Returns the graph's outputs, which must be tensors. Its inputs and captures must be bound.
  ValueIds import(const SourceGraph& source);

 private:
  ValueIds import_nodes(const SourceGraph& source);
  void import_node(const SourceNode& source);
  void count_nodes(int64_t more);
  ValueIds import_operator(const Node& node, int output_count);
  ValueIds call_function(const SourceFunction& function, const Node& call);
  Attributes attributes_of(const SourceNode& source) const;
  std::string layer_name(const SourceNode& source);

  ImportState& state_;
  Builder build_;
  int64_t opset_;
  int depth_ = 0;
  int64_t copies_ = 1;  // With those of the scopes around it.
  // Of the function call that this scope lies in, if any.
  Attributes call_attributes_;
  std::string name_prefix_;
  std::unordered_map<std::string, ValueId> values_;
  PartialShapes partial_shapes_;
};

// These take the node with its inputs and attributes resolved, and its source for the subgraphs.
ValueIds import_if(Scope& scope, const Node& node, const SourceNode& source);
ValueIds import_loop(Scope& scope, const Node& node, const SourceNode& source);
ValueIds import_scan(Scope& scope, const Node& node, const SourceNode& source);

}  // namespace vtakit::importer
