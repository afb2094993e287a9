#include "compiler/graph/graph.h"

#include <algorithm>

namespace vtakit {

bool TensorType::is_static() const { return std::ranges::count(shape, kDynamic) == 0; }

const Tensor* Graph::constant(ValueId id) const {
  return id != kNoValue && values[id].constant ? &*values[id].constant : nullptr;
}

ValueId Graph::add_value(TensorType type, std::string name) {
  values.push_back({.name = std::move(name), .type = std::move(type)});
  return static_cast<ValueId>(values.size() - 1);
}

ValueId Graph::add_input(std::string name, TensorType type) {
  return inputs.emplace_back(add_value(std::move(type), std::move(name)));
}

ValueId Graph::add_constant(Tensor tensor, std::string name) {
  const ValueId id = add_value({tensor.dtype(), tensor.shape()}, std::move(name));
  values[id].constant = std::move(tensor);
  return id;
}

void Graph::add_output(std::string name, ValueId id) {
  outputs.push_back(id);
  output_names.push_back(std::move(name));
}

size_t carried_count(const Node& loop) {
  const int64_t stacks = loop.attributes.integer("scan_outputs", 0);
  require(stacks >= 0 && stacks <= std::ssize(loop.outputs), "{} of its {} outputs cannot be scan outputs",
          stacks, loop.outputs.size());
  return loop.outputs.size() - stacks;
}

Uses::Uses(const Graph& graph)
    : producers_(graph.values.size(), kNoNode),
      consumers_(graph.values.size()),
      is_output_(graph.values.size()) {
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    for (const ValueId id : graph.nodes[index].inputs) {
      if (id != kNoValue) consumers_[id].push_back(index);
    }
    for (const ValueId id : graph.nodes[index].outputs) {
      if (id != kNoValue) producers_[id] = index;
    }
  }
  for (const ValueId id : graph.outputs) is_output_[id] = true;
}

int Uses::sole_consumer(ValueId id) const {
  return consumers_[id].size() == 1 && !is_output_[id] ? consumers_[id][0] : kNoNode;
}

}  // namespace vtakit
