// The rules for element-wise operators, which extend the partial layer of their input.
#include <algorithm>
#include <cmath>

#include "compiler/vta/capabilities/conditions.h"
#include "compiler/vta/partition/cores.h"
#include "compiler/vta/partition/rules/rules.h"

namespace vtakit::placement {
namespace {

using accel::Affine;

// The axis of `input` along which a constant that broadcasts to it varies, unless it has one element.
std::optional<int64_t> varying_axis(const Matcher& matcher, ValueId input, const RealConstant& constant) {
  if (constant.values.size() == 1) return std::nullopt;
  const auto varying = std::ranges::find(constant.shape, std::ssize(constant.values));
  return std::ssize(matcher.shape(input)) - (constant.shape.end() - varying);
}

// The layer that gives `input`, which must have its channels along `axis` if there is one.
PartialLayer take_with_channels_at(Matcher& matcher, ValueId input, std::optional<int64_t> axis) {
  PartialLayer partial = matcher.take_partial(input, axis);
  if (axis && !partial.output.has_channels_at(matcher.shape(input), *axis)) {
    refuse("its constant varies along axis {}, which does not hold the channels", *axis);
  }
  return partial;
}

// `maps` run along `axis` of the input, or are one for all.
PartialLayer apply_maps(Matcher& matcher, ValueId input, std::vector<Affine> maps,
                        std::optional<int64_t> axis) {
  PartialLayer partial = take_with_channels_at(matcher, input, axis);
  maps.resize(partial.output.activation.channels, Affine{maps.front()});
  for (const Affine& map : maps) {
    refuse_unless(std::isfinite(map.scale) && std::isfinite(map.bias), "its result is not finite");
  }
  append_scale(partial.layer, std::move(maps));
  return partial;
}

Affine arithmetic_map(const std::string& op, double constant, bool constant_is_first) {
  if (op == "Mul") return {constant, 0};
  if (op == "Div") return {1 / constant, 0};
  if (op == "Sub") return constant_is_first ? Affine{-1, constant} : Affine{1, -constant};
  return {1, constant};
}

PartialLayer match_with_constant(Matcher& matcher, const Node& node, int side) {
  const ValueId input = node.inputs[1 - side];
  const RealConstant constant = matcher.constants().reals(node.inputs[side]);
  std::vector<Affine> maps;
  for (const double value : constant.values) maps.push_back(arithmetic_map(node.op, value, side == 0));
  return apply_maps(matcher, input, std::move(maps), varying_axis(matcher, input, constant));
}

// Of a node with two tensors: the layer that gives one of them, and the other in the same packing.
struct Pair {
  PartialLayer partial;
  accel::Operand other;
  bool is_swapped;
};

// The layer goes on from an input that is not broadcast, and from the second if both are whole and
// `prefers_second`.
Pair take_pair(Matcher& matcher, const Node& node, bool prefers_second) {
  const Shape& shape = matcher.shape(node.outputs[0]);
  const auto is_whole = [&](ValueId id) { return element_count(matcher.shape(id)) == element_count(shape); };
  const bool is_swapped = is_whole(node.inputs[1]) && (prefers_second || !is_whole(node.inputs[0]));
  const ValueId first = node.inputs[is_swapped ? 1 : 0];
  const ValueId second = node.inputs[is_swapped ? 0 : 1];

  PartialLayer partial;
  if (!is_whole(first)) {
    const Packing packing = channels_at(shape, matcher.likely_channel_axis(node.outputs[0]));
    partial = {{.core = accel::Concat{}, .inputs = {matcher.broadcast(first, shape, packing)}}, packing};
  } else if (!matcher.has_partial(first) && !matcher.is_on_device(first) && matcher.is_on_device(second) &&
             is_whole(second)) {
    partial = matcher.identity(first, *matcher.view(second).packing);
  } else {
    partial = matcher.take_partial(first);
  }
  const accel::Operand other = matcher.broadcast(second, shape, partial.output);
  return {std::move(partial), other, is_swapped};
}

PartialLayer match_residual(Matcher& matcher, const Node& node) {
  // The array multiplies the residual by a whole number of fine units, which a much coarser operand exhausts.
  const auto scale = [&](ValueId id) {
    return matcher.has_partial(id) ? accel::Range{}.max : matcher.view(id).quantization.scale;
  };
  auto [partial, residual, is_swapped] =
      take_pair(matcher, node, scale(node.inputs[1]) > 2 * scale(node.inputs[0]));
  if (node.op == "Sub" && !is_swapped) residual.quantization.scale *= -1;
  if (node.op == "Sub" && is_swapped) {
    append_scale(partial.layer, std::vector<Affine>(partial.output.activation.channels, {-1, 0}));
  }
  partial.layer.stages.emplace_back(accel::Residual{residual});
  return std::move(partial);
}

// The later of two layers can take the product in, so it is the one to go on from.
PartialLayer match_gate(Matcher& matcher, const Node& node) {
  const auto age = [&](ValueId id) { return matcher.is_on_device(id) ? matcher.view(id).activation : -1; };
  auto [partial, factor, is_swapped] = take_pair(matcher, node, age(node.inputs[1]) > age(node.inputs[0]));
  partial.layer.stages.emplace_back(accel::Gate{factor});
  return std::move(partial);
}

// A constant for each channel joins the scales. Any other must be quantised, and is read as a tensor.
bool has_constant_for_each_channel(const Matcher& matcher, const Node& node, int side) {
  const ValueId input = node.inputs[1 - side];
  if (element_count(matcher.shape(input)) != element_count(matcher.shape(node.outputs[0]))) return false;
  const auto axis = varying_axis(matcher, input, matcher.constants().reals(node.inputs[side]));
  const bool is_quantised = matcher.graph().constant(node.inputs[side]) == nullptr;
  return !axis || !is_quantised || node.op == "Div" || !matcher.is_on_device(input) ||
         matcher.view(input).packing->has_channels_at(matcher.shape(input), *axis);
}

}  // namespace

PartialLayer match_clamp(Matcher& matcher, const Node& node) {
  const auto [input, range] = bounds_of(matcher.constants(), node);
  PartialLayer partial = matcher.take_partial(input);
  partial.layer.stages.emplace_back(accel::Clamp{range});
  return partial;
}

PartialLayer match_leaky_relu(Matcher& matcher, const Node& node) {
  const RealConstant slopes = slopes_of(matcher.constants(), node);
  PartialLayer partial =
      take_with_channels_at(matcher, node.inputs[0], varying_axis(matcher, node.inputs[0], slopes));
  partial.layer.stages.push_back(slopes.values.size() == 1 ? accel::Stage(accel::LeakyRelu{slopes.values[0]})
                                                           : accel::PRelu{slopes.values});
  return partial;
}

PartialLayer match_hard_sigmoid(Matcher& matcher, const Node& node) {
  const Affine map{node.attributes.real("alpha", 0.2), node.attributes.real("beta", 0.5)};
  PartialLayer partial = apply_maps(matcher, node.inputs[0], {map}, std::nullopt);
  partial.layer.stages.emplace_back(accel::Clamp{{0, 1}});
  return partial;
}

PartialLayer match_arithmetic(Matcher& matcher, const Node& node) {
  const std::optional<int> side = constant_side(matcher.constants(), node);
  if (side && has_constant_for_each_channel(matcher, node, *side))
    return match_with_constant(matcher, node, *side);
  return node.op == "Mul" ? match_gate(matcher, node) : match_residual(matcher, node);
}

PartialLayer match_batch_norm(Matcher& matcher, const Node& node) {
  const auto parameter = [&](int index) { return matcher.constants().reals(node.inputs[index]).values; };
  const std::vector<double> gain = parameter(1);
  const std::vector<double> bias = parameter(2);
  const std::vector<double> mean = parameter(3);
  const std::vector<double> variance = parameter(4);
  std::vector<Affine> maps;
  for (size_t c = 0; c < gain.size(); ++c) {
    const double factor = gain[c] / std::sqrt(variance[c] + node.attributes.real("epsilon", 1e-5));
    maps.push_back({factor, bias[c] - factor * mean[c]});
  }
  return apply_maps(matcher, node.inputs[0], std::move(maps), 1);
}

}  // namespace vtakit::placement
