#include <algorithm>
#include <span>

#include "compiler/graph/graph.h"

namespace vtakit {
namespace {

using Ids = std::span<const ValueId>;

// Whether every tensor of type `given` is one of type `slot`.
bool fits(const TensorType& given, const TensorType& slot) {
  return given.dtype == slot.dtype && std::ranges::equal(given.shape, slot.shape, [](int64_t a, int64_t b) {
           return a == b || b == kDynamic;
         });
}

void verify_flow(const Graph& from, Ids given, const Graph& to, Ids slots) {
  require(given.size() == slots.size(), "{} values are passed where {} are expected", given.size(),
          slots.size());
  for (size_t i = 0; i < given.size(); ++i) {
    if (!fits(from.type(given[i]), to.type(slots[i]))) {
      fail("{} is passed as {}", to_string(from.type(given[i])), to_string(to.type(slots[i])));
    }
  }
}

void verify_subgraphs(const Graph& graph, const Node& node) {
  const size_t expected = node.op == "If" ? 2 : node.op == "Loop" ? 1 : 0;
  require(node.subgraphs.size() == expected, "it has {} subgraphs, not {}", node.subgraphs.size(), expected);
  for (const Graph& body : node.subgraphs) {
    verify(body);
    if (node.op == "If") {
      require(!node.inputs.empty(), "it has no condition");
      verify_flow(graph, Ids(node.inputs).subspan(1), body, body.inputs);
      verify_flow(body, body.outputs, graph, node.outputs);
    } else {
      verify_flow(graph, node.inputs, body, body.inputs);
      const size_t carried = carried_count(node);
      require(body.outputs.size() == 1 + node.outputs.size() && body.inputs.size() >= 2 + carried,
              "its body carries too few values");
      verify_flow(body, Ids(body.outputs).first(1 + carried), body, Ids(body.inputs).subspan(1, 1 + carried));
      verify_flow(body, Ids(body.inputs).subspan(2, carried), graph, Ids(node.outputs).first(carried));
      for (size_t k = carried; k < node.outputs.size(); ++k) {
        TensorType stack = body.type(body.outputs[1 + k]);
        stack.shape.insert(stack.shape.begin(), kDynamic);
        if (!fits(stack, graph.type(node.outputs[k])))
          fail("{} is passed as {}", to_string(stack), to_string(graph.type(node.outputs[k])));
      }
    }
  }
}

class Definitions {
 public:
  explicit Definitions(const Graph& graph) {
    for (const Value& value : graph.values) defined_.push_back(value.constant.has_value());
  }

  void define(ValueId id) {
    require(!is_defined(id), "value {} is defined twice", id);
    defined_[id] = true;
  }

  void use(ValueId id) const { require(is_defined(id), "value {} is used before it is defined", id); }

 private:
  bool is_defined(ValueId id) const {
    require(id >= 0 && id < std::ssize(defined_), "value {} does not exist", id);
    return defined_[id];
  }

  std::vector<bool> defined_;
};

}  // namespace

void verify(const Graph& graph) {
  for (const Value& value : graph.values) {
    require(!value.constant || value.type == TensorType{value.constant->dtype(), value.constant->shape()},
            "constant '{}' is not of its declared type", value.name);
  }
  Definitions definitions(graph);
  for (const ValueId id : graph.inputs) definitions.define(id);
  for (const Node& node : graph.nodes) {
    with_context(describe(node), [&] {
      for (const ValueId id : node.inputs) {
        if (id != kNoValue) definitions.use(id);
      }
      for (const ValueId id : node.outputs) {
        if (id != kNoValue) definitions.define(id);
      }
      verify_subgraphs(graph, node);
    });
  }
  for (const ValueId id : graph.outputs) definitions.use(id);
}

}  // namespace vtakit
