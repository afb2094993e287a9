// The graph IR: typed values, each defined once, and the nodes that compute them, in execution order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/graph/attributes.h"
#include "support/tensor.h"

namespace vtakit {

// A size that is known only when the model runs. A rank is always known.
inline constexpr int64_t kDynamic = -1;

struct TensorType {
  DType dtype = DType::kFloat32;
  Shape shape;

  int64_t rank() const { return std::ssize(shape); }
  bool is_static() const;
  bool operator==(const TensorType&) const = default;
};

// An index into Graph::values.
using ValueId = int32_t;
// Stands for an optional input or output that is left out.
inline constexpr ValueId kNoValue = -1;

// A graph's input, a constant, or a node's output.
struct Value {
  // For people, and for a model's inputs and outputs. It may be empty, and need not be unique.
  std::string name;
  TensorType type;
  std::optional<Tensor> constant;
};

struct Graph;

struct Node {
  // ONNX's name for the operator; our own start with "vta.". docs/operators.md gives the canonical forms.
  std::string op;
  // The layer of the user's model that this node computes, or helps to.
  std::string name;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  Attributes attributes;
  // A subgraph sees nothing of the graph around it but its own inputs.
  //   If(condition, arguments...) runs subgraphs[0] or, if false, subgraphs[1] on the arguments.
  //   Loop(trips, condition, carried..., arguments...) -> (carried..., stacks...) repeats
  //     subgraphs[0](iteration, condition, carried..., arguments...) -> (condition, carried..., rows...).
  //     Each stack holds one row from every iteration. The attribute "scan_outputs" counts them.
  // Conditions are bool scalars; `trips` and `iteration` are int64 scalars.
  std::vector<Graph> subgraphs;

  // kNoValue if the input is left out.
  ValueId input(size_t index) const { return index < inputs.size() ? inputs[index] : kNoValue; }
};

// A pass keeps `values`, whose ids are stable, and writes a new list of nodes.
struct Graph {
  std::vector<Value> values;
  // Each node comes after those that compute its inputs.
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  // Any values: also inputs, constants, and one value twice.
  std::vector<ValueId> outputs;
  // What the model calls each output. Passes leave these alone; a subgraph has none.
  std::vector<std::string> output_names;
  // The elements that folding may still compute. Without a bound, a few nodes could fill any memory.
  int64_t folding_budget = INT64_MAX;

  const TensorType& type(ValueId id) const { return values[id].type; }
  // Null unless `id` is a constant. Adding a value invalidates the pointer.
  const Tensor* constant(ValueId id) const;

  ValueId add_value(TensorType type, std::string name = {});
  ValueId add_input(std::string name, TensorType type);
  ValueId add_constant(Tensor tensor, std::string name = {});
  void add_output(std::string name, ValueId id);
};

// Who writes and who reads each value, as indices into Graph::nodes. A snapshot, made in linear time.
class Uses {
 public:
  static constexpr int kNoNode = -1;

  explicit Uses(const Graph& graph);

  // kNoNode for inputs and constants.
  int producer(ValueId id) const { return producers_[id]; }
  // In execution order, a node once for each of its inputs that is `id`.
  const std::vector<int>& consumers(ValueId id) const { return consumers_[id]; }
  bool is_output(ValueId id) const { return is_output_[id]; }
  // The one reader of `id`, or kNoNode if it has none, has several, or is an output of the graph.
  int sole_consumer(ValueId id) const;

 private:
  std::vector<int> producers_;
  std::vector<std::vector<int>> consumers_;
  std::vector<bool> is_output_;
};

// How many of a Loop's outputs are carried values.
size_t carried_count(const Node& loop);

// Fails unless each value is defined once, before its uses, and subgraphs fit their nodes.
void verify(const Graph& graph);

// "float32[1x3x?]"
std::string to_string(const TensorType& type);
// "Conv 'stem'", for messages.
std::string describe(const Node& node);
// One line a node; small constants are shown in place.
std::string to_string(const Graph& graph);

}  // namespace vtakit
