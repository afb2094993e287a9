#include "net.h"

#include <algorithm>
#include <cmath>

#include "compiler/ops/evaluate.h"

namespace vtakit::placement {
namespace {

accel::Range integers_of(DType type) { return representable({1, -storage_offset(type)}, device_type(type)); }

}  // namespace

void evaluate_node(const Graph& graph, const Node& node, std::map<ValueId, Tensor>& values) {
  Graph single{.values = graph.values, .nodes = {node}, .outputs = node.outputs};
  std::vector<Tensor> inputs;
  for (const ValueId id : node.inputs) {
    if (id == kNoValue || graph.constant(id) != nullptr) continue;
    single.inputs.push_back(id);
    inputs.push_back(values.at(id));
  }
  const std::vector<Tensor> outputs = ops::evaluate(single, inputs);
  for (size_t k = 0; k < outputs.size(); ++k) values[node.outputs[k]] = outputs[k];
}

std::vector<Tensor> Net::inputs() const {
  std::vector<Tensor> inputs;
  for (const ValueId id : graph_.inputs) inputs.push_back(values_.at(id));
  return inputs;
}

double Net::uniform(double low, double high) {
  return low + (high - low) * std::ldexp(static_cast<double>(dice_.bits() >> 11), -53);
}

ValueId Net::real_input(const Shape& shape, double low, double high) {
  Tensor values(DType::kFloat32, shape);
  for (float& value : values.values<float>()) value = static_cast<float>(uniform(low, high));
  return real_input(std::move(values));
}

ValueId Net::real_input(Tensor values) {
  const ValueId id =
      graph_.add_input("x" + std::to_string(graph_.inputs.size()), {DType::kFloat32, values.shape()});
  values_[id] = std::move(values);
  return id;
}

ValueId Net::add(const std::string& op, std::vector<ValueId> inputs, Attributes attributes) {
  const ValueId id = Builder(graph_)
                         .named(op + std::to_string(++counts_[op]))
                         .add(op, std::move(inputs), std::move(attributes));
  evaluate_node(graph_, graph_.nodes.back(), values_);
  return id;
}

std::vector<ValueId> Net::split(ValueId x, int64_t axis, const Ints& sizes) {
  const Node node{.op = "Split",
                  .name = "Split" + std::to_string(++counts_["Split"]),
                  .inputs = {x, ints(sizes)},
                  .attributes = {{"axis", axis}}};
  std::vector<ValueId> pieces = Builder(graph_).add(node, static_cast<int>(sizes.size()));
  evaluate_node(graph_, graph_.nodes.back(), values_);
  return pieces;
}

ValueId Net::quantized(ValueId id, double coverage) {
  const auto [low, high] = range_of(id);
  const auto [lowest, highest] = integers_of(activations_);
  const double steps = highest - lowest;
  return quantized(id, coverage * (high - low) / steps,
                   static_cast<int>(lowest + std::round(-steps * low / (high - low))));
}

ValueId Net::quantized(ValueId id, double scale, int zero_point) {
  const ValueId step = scalar(scale);
  const ValueId zero = scalar(zero_point, activations_);
  return add("DequantizeLinear", {add("QuantizeLinear", {id, step, zero}), step, zero});
}

ValueId Net::quantized_like(ValueId id, ValueId model) {
  const std::vector<ValueId> parameters = producer_of(model).inputs;
  return dequantized_like(add("QuantizeLinear", {id, parameters[1], parameters[2]}), model);
}

ValueId Net::dequantized_like(ValueId stored, ValueId model) {
  const std::vector<ValueId> parameters = producer_of(model).inputs;
  return add("DequantizeLinear", {stored, parameters[1], parameters[2]});
}

ValueId Net::narrowed(ValueId id, int bits) {
  const double zero_point = graph_.constant(producer_of(id).inputs[2])->as_double(0);
  const auto bound = [&](int steps) {
    return scalar(integers_of(activations_).clamp(zero_point + steps), activations_);
  };
  const int half = 1 << (bits - 1);
  return dequantized_like(add("Clip", {stored(id), bound(-half), bound(half - 1)}), id);
}

double Net::step(ValueId id) const {
  const Node& producer = producer_of(id);
  if (producer.op == "DequantizeLinear") return graph_.constant(producer.inputs[1])->as_double(0);
  const auto [low, high] = range_of(id);
  return (high - low) / 255;
}

double Net::byte_step(ValueId id) const {
  const bool is_wide = producer_of(id).op == "DequantizeLinear" && is_16_bit(graph_.type(stored(id)).dtype);
  return step(id) * (is_wide ? 256 : 1);
}

ValueId Net::floats(const std::vector<float>& values) {
  return graph_.add_constant(Tensor::of({std::ssize(values)}, values));
}

ValueId Net::reals(const Shape& shape, double low, double high) {
  Tensor tensor(DType::kFloat32, shape);
  for (float& value : tensor.values<float>()) value = static_cast<float>(uniform(low, high));
  return graph_.add_constant(tensor);
}

ValueId Net::weights(const Shape& shape, int64_t channel_axis, const WeightStyle& style) {
  Tensor stored(style.type, shape);
  for (std::byte& weight : stored.bytes()) weight = static_cast<std::byte>(dice_.bits());
  const Shape channels = style.per_channel ? Shape{shape[channel_axis]} : Shape{};
  Tensor zero_points(style.type, channels);
  for (int64_t c = 0; c < zero_points.count(); ++c) {
    zero_points.bytes()[c] = static_cast<std::byte>(style.zero_points[c % style.zero_points.size()]);
  }
  return add("DequantizeLinear",
             {graph_.add_constant(stored), reals(channels, 0.003, 0.02), graph_.add_constant(zero_points)},
             {{"axis", channel_axis}});
}

ValueId Net::conv(ValueId x, int64_t channels, int64_t kernel, Attributes attributes,
                  const WeightStyle& style) {
  Shape filters(shape(x).size(), kernel);
  filters[0] = channels;
  filters[1] = shape(x)[1] / attributes.integer("group", 1);
  if (!attributes.has("pads")) attributes.set({"pads", Ints(2 * (filters.size() - 2), kernel / 2)});
  const double reach = 64 * byte_step(x);
  return add("Conv", {x, weights(filters, 0, style), reals({channels}, -reach, reach)},
             std::move(attributes));
}

const Node& Net::producer_of(ValueId id) const {
  static const Node kNone;
  const auto node = std::ranges::find(graph_.nodes, std::vector{id}, &Node::outputs);
  return node == graph_.nodes.end() ? kNone : *node;
}

// It includes zero, and is never empty.
std::pair<double, double> Net::range_of(ValueId id) const {
  const auto [low, high] = std::ranges::minmax(values_.at(id).values<float>());
  return {std::min<double>(low, 0), std::max<double>(high, low < 0 ? 0 : 0.01)};
}

}  // namespace vtakit::placement
