// Rewrites that bring a rounding, a scale or weights to where a layer can take them, and change no result.
#include <algorithm>
#include <ranges>

#include "compiler/ops/operators.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "compiler/vta/grids/steps.h"

namespace vtakit::grids {
namespace {

using passes::Rewriter;

std::optional<Node> private_producer_among(const Rewriter& rewriter, ValueId id,
                                           std::initializer_list<std::string_view> ops) {
  for (const std::string_view op : ops) {
    if (std::optional<Node> node = rewriter.private_producer(id, op); node && node->outputs.size() == 1)
      return node;
  }
  return std::nullopt;
}

// Clamping and rounding commute with picking elements. So they go ahead of a pixel shuffle or a MaxPool, to
// the layer whose result they round.
ValueId round_before_picking(Rewriter& rewriter, Node& node) {
  if (node.op != "QuantizeLinear" || rewriter.graph().type(node.inputs[1]).rank() > 0) return kNoValue;
  std::vector<Node> before{node};
  std::vector<Node> after;
  ValueId source = node.inputs[0];
  while (std::optional<Node> earlier =
             private_producer_among(rewriter, source,
                                    {"Clip", "DepthToSpace", "Flatten", "GlobalMaxPool", "MaxPool", "Relu",
                                     "Reshape", "SpaceToDepth", "Transpose"})) {
    source = earlier->inputs[0];
    (earlier->op == "Clip" || earlier->op == "Relu" ? before : after).push_back(std::move(*earlier));
  }
  const bool follows_a_layer = private_producer_among(rewriter, source,
                                                      {"Add", "BatchNormalization", "Conv", "ConvTranspose",
                                                       "Gemm", "LeakyRelu", "MatMul", "Mul"})
                                   .has_value();
  const auto is_free = [](const Node& moved) { return moved.op == "Transpose" || ops::is_view(moved); };
  if (!follows_a_layer || std::ranges::all_of(after, is_free)) return kNoValue;
  for (std::vector<Node>* nodes : {&before, &after}) {
    for (Node& moved : std::views::reverse(*nodes)) {
      moved.inputs[0] = source;
      source = rewriter.build().add(std::move(moved), 1)[0];
    }
  }
  return source;
}

// A layer takes a factor for each channel only ahead of its clamp, and a positive one commutes with Relu.
ValueId divide_before_relu(Rewriter& rewriter, Node& node) {
  if (node.op != "Div") return kNoValue;
  std::optional<Node> relu = rewriter.private_producer(node.inputs[0], "Relu");
  const Tensor* divisors = rewriter.graph().constant(node.inputs[1]);
  if (!relu || divisors == nullptr || divisors->dtype() != DType::kFloat32 || divisors->count() <= 1 ||
      !std::ranges::all_of(divisors->values<float>(), [](float divisor) { return divisor > 0; }))
    return kNoValue;
  relu->inputs[0] = rewriter.build().named(relu->name).add("Div", {relu->inputs[0], node.inputs[1]});
  return rewriter.build().add(std::move(*relu), 1)[0];
}

// A depthwise convolution reads one channel for each output, so a scale for each channel of its input can
// move to its weights.
ValueId scale_depthwise_weights(Rewriter& rewriter, Node& node) {
  if (node.op != "Conv") return kNoValue;
  const Graph& graph = rewriter.graph();
  const std::optional<Node> scaling = rewriter.producer(node.inputs[0], "Mul");
  std::optional<Node> weights = rewriter.producer(node.inputs[1], "DequantizeLinear");
  if (!scaling || !weights || !rewriter.producer(scaling->inputs[0], "DequantizeLinear")) return kNoValue;
  const Shape filters = graph.type(node.inputs[1]).shape;
  const int64_t groups = node.attributes.integer("group", 1);
  Shape by_channel(filters.size() - 1, 1);
  by_channel[0] = groups;
  Shape factors = graph.type(scaling->inputs[1]).shape;
  if (factors.size() == filters.size() && factors[0] == 1) factors.erase(factors.begin());
  if (filters[1] != 1 || factors != by_channel || graph.constant(scaling->inputs[1]) == nullptr ||
      graph.type(scaling->inputs[0]) != graph.type(node.inputs[0]) ||
      weights->attributes.integer("axis", 0) != 0 || weights->attributes.has("block_size"))
    return kNoValue;

  Builder& build = rewriter.build();
  Ints channel_of;
  for (int64_t filter = 0; filter < filters[0]; ++filter) channel_of.push_back(filter * groups / filters[0]);
  const ValueId listed = build.add("Reshape", {scaling->inputs[1], build.ints({-1})});
  weights->inputs[1] =
      build.add("Mul", {weights->inputs[1], build.add("Gather", {listed, build.ints(channel_of)})});
  weights->inputs[2] = build.add("Expand", {weights->inputs[2], build.ints({filters[0]})});
  weights->attributes.set({"axis", 0});
  node.inputs[0] = scaling->inputs[0];
  node.inputs[1] = build.add(*weights, 1)[0];
  return kNoValue;
}

// weight = 256 * high + low - offset. With the offset 128 the low part is centred, so the two do not cancel.
struct WeightPlanes {
  Tensor high;
  Tensor low;
  int offset;
};

WeightPlanes planes_of(const Tensor& weights) {
  const std::span<const int16_t> values = weights.values<int16_t>();
  WeightPlanes planes{Tensor(DType::kInt8, weights.shape()), Tensor(DType::kUint8, weights.shape()),
                      std::min(128, INT16_MAX - std::ranges::max(values))};
  const std::span<int8_t> high = planes.high.values<int8_t>();
  const std::span<uint8_t> low = planes.low.values<uint8_t>();
  for (size_t k = 0; k < values.size(); ++k) {
    high[k] = static_cast<int8_t>((values[k] + planes.offset) >> 8);
    low[k] = static_cast<uint8_t>(values[k] + planes.offset);
  }
  return planes;
}

ValueId split_weights(Rewriter& rewriter, const Node& node) {
  const Graph& graph = rewriter.graph();
  const std::optional<Node> weights = rewriter.producer(node.input(1), "DequantizeLinear");
  const Tensor* stored = weights ? graph.constant(weights->inputs[0]) : nullptr;
  const Tensor* zero_points = weights ? graph.constant(weights->input(2)) : nullptr;
  if (!is_product(node) || stored == nullptr || stored->dtype() != DType::kInt16 || stored->count() == 0 ||
      zero_points == nullptr || graph.type(node.outputs[0]).dtype != DType::kFloat32 ||
      std::ranges::count(zero_points->values<int16_t>(), 0) != zero_points->count())
    return kNoValue;

  const WeightPlanes planes = planes_of(*stored);
  Builder& build = rewriter.build();
  const ValueId sizes = build.ints(build.type(weights->inputs[1]).shape);
  const auto product_with = [&](Node product, const Tensor& plane, double place, int zero_point) {
    const ValueId scale = build.add("Mul", {weights->inputs[1], build.scalar(DType::kFloat32, place)});
    const ValueId origin = build.add("Expand", {build.scalar(plane.dtype(), zero_point), sizes});
    product.inputs[1] =
        build.add("DequantizeLinear", {build.constant(plane), scale, origin}, weights->attributes);
    return build.add(std::move(product), 1)[0];
  };
  Node low = node;
  low.name += "/low";
  low.inputs.resize(2);
  const ValueId fine = product_with(std::move(low), planes.low, 1, planes.offset);
  return build.add("Add", {product_with(node, planes.high, 256, 0), fine});
}

}  // namespace

void move_roundings_and_scales(Graph& graph) {
  Rewriter::run(graph, {round_before_picking, divide_before_relu, scale_depthwise_weights});
  remove_dead_code(graph);
}

Texts split_wide_weights(Graph& graph) {
  Texts names;
  Rewriter::run(graph, {[&](Rewriter& rewriter, const Node& node) {
                  const ValueId sum = &rewriter.graph() == &graph ? split_weights(rewriter, node) : kNoValue;
                  if (sum != kNoValue) names.push_back(node.name);
                  return sum;
                }});
  remove_dead_code(graph);
  return names;
}

}  // namespace vtakit::grids
