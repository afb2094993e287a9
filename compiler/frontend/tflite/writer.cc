#include "compiler/frontend/tflite/writer.h"

#include <utility>

namespace vtakit::tflite {

Name Writer::fresh_name() {
  draft_.budget.spend_on_records(2);
  return fmt::format("{}%{}", layer_, draft_.names++);
}

Name Writer::add(std::string op, Texts inputs, Attributes attributes) {
  return add({.op = std::move(op), .inputs = std::move(inputs), .attributes = std::move(attributes)}, 1)[0];
}

Texts Writer::add(importer::SourceNode node, size_t output_count) {
  require(output_count > 0, "it has no outputs");
  for (const Name& input : node.inputs) draft_.budget.spend(std::ssize(input));
  node.name = layer_ + "/" + node.op;
  while (node.outputs.size() < output_count) node.outputs.push_back(fresh_name());
  return draft_.graph->nodes.emplace_back(std::move(node)).outputs;
}

importer::SourceGraph Writer::body(size_t input_count, const std::function<Texts(const Texts&)>& write) {
  importer::SourceGraph graph;
  Texts inputs;
  while (inputs.size() < input_count) graph.inputs.push_back({inputs.emplace_back(fresh_name())});
  importer::SourceGraph* outer = std::exchange(draft_.graph, &graph);
  graph.outputs = write(inputs);
  draft_.graph = outer;
  importer::sort_topologically(graph);
  return graph;
}

Name Writer::constant(Tensor tensor) {
  draft_.model.constant_elements += tensor.count();
  return draft_.model.graph.initializers.emplace(fresh_name(), std::move(tensor)).first->first;
}

Name Writer::scalar(double value, DType dtype) {
  if (dtype == DType::kFloat32) return constant(Tensor::of<float>({}, {static_cast<float>(value)}));
  return cast(constant(Tensor::of<double>({}, {value})), dtype);
}

Name Writer::clip(const Name& x, double low, double high, DType dtype) {
  return add("Clip", {x, scalar(low, dtype), scalar(high, dtype)});
}

Name Writer::slice(const Name& x, int64_t axis, int64_t begin, int64_t end, int64_t step) {
  return add("Slice", {x, ints({begin}), ints({end}), ints({axis}), ints({step})});
}

Name Writer::pick(const Name& x, int64_t axis, int64_t index) {
  return add("Gather", {x, integer(index)}, {{"axis", axis}});
}

Name Writer::sizes(const Name& x, int64_t begin, int64_t end) {
  return add("Shape", {x}, {{"start", begin}, {"end", end}});
}

Name Writer::quantize(const Name& real, const Grid& grid, DType dtype) {
  return convert("QuantizeLinear", real, grid, dtype);
}

Name Writer::dequantize(const Name& integers, const Grid& grid, DType dtype) {
  return convert("DequantizeLinear", integers, grid, dtype);
}

Name Writer::convert(std::string op, const Name& x, const Grid& grid, DType dtype) {
  draft_.budget.spend(std::ssize(grid.scales) * int64_t{sizeof(float) + sizeof(int64_t)});
  const Name scales = constant(Tensor::of({std::ssize(grid.scales)}, grid.scales));
  return add(std::move(op), {x, scales, cast(ints(grid.zero_points), dtype)}, {{"axis", grid.axis}});
}

}  // namespace vtakit::tflite
