#include <algorithm>

#include "compiler/passes/passes.h"

namespace vtakit {
namespace {

constexpr auto kFloat32Number = static_cast<int64_t>(DType::kFloat32);

bool is_narrow_float(DType type) { return type == DType::kFloat16 || type == DType::kBfloat16; }

Tensor widened(const Tensor& narrow) {
  Tensor wide(DType::kFloat32, narrow.shape());
  const std::span<float> elements = wide.values<float>();
  for (int64_t i = 0; i < wide.count(); ++i) elements[i] = static_cast<float>(narrow.as_double(i));
  return wide;
}

void widen_attributes(Node& node) {
  for (const char* name : {"to", "dtype", "output_dtype", "output_datatype"}) {
    const int64_t number = node.attributes.integer(name, 0);
    if (is_dtype(number) && is_narrow_float(static_cast<DType>(number)))
      node.attributes.set({name, kFloat32Number});
  }
  if (node.op == "ConstantOfShape" && node.attributes.has("value")) {
    const Tensor value = node.attributes.tensor("value");
    if (is_narrow_float(value.dtype())) node.attributes.set({"value", widened(value)});
  }
}

void widen_values(Graph& graph) {
  for (Value& value : graph.values) {
    if (!is_narrow_float(value.type.dtype)) continue;
    value.type.dtype = DType::kFloat32;
    if (value.constant) value.constant = widened(*value.constant);
  }
  for (Node& node : graph.nodes) {
    widen_attributes(node);
    std::ranges::for_each(node.subgraphs, widen_values);
  }
}

}  // namespace

void widen_16_bit_floats(Graph& graph) {
  std::vector<TensorType> old_types;
  for (const Value& value : graph.values) old_types.push_back(value.type);
  widen_values(graph);

  const auto cast = [&](const std::string& name, ValueId from, ValueId to) {
    const auto type = static_cast<int64_t>(graph.type(to).dtype);
    return Node{.op = "Cast",
                .name = name + "/cast",
                .inputs = {from},
                .outputs = {to},
                .attributes = {{"to", type}}};
  };
  for (ValueId& input : graph.inputs) {
    if (!is_narrow_float(old_types[input].dtype)) continue;
    const std::string name = graph.values[input].name;
    const ValueId narrow = graph.add_value(old_types[input], name);
    graph.nodes.insert(graph.nodes.begin(), cast(name, narrow, input));
    input = narrow;
  }
  for (size_t k = 0; k < graph.outputs.size(); ++k) {
    ValueId& output = graph.outputs[k];
    if (!is_narrow_float(old_types[output].dtype)) continue;
    const ValueId narrow = graph.add_value(old_types[output]);
    graph.nodes.push_back(cast(graph.output_names[k], output, narrow));
    output = narrow;
  }
}

}  // namespace vtakit
