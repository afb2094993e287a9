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

PartialLayer match_residual(Matcher& matcher, const Node& node) {
  // The array multiplies the residual by a whole number of fine units, which a much coarser operand exhausts.
  const auto scale = [&](ValueId id) {
    return matcher.has_partial(id) ? accel::Range{}.max : matcher.view(id).quantization.scale;
  };
  const int main = scale(node.inputs[1]) > 2 * scale(node.inputs[0]) ? 1 : 0;
  const ValueId first = node.inputs[main];
  const ValueId second = node.inputs[1 - main];
  const bool follows_second =
      !matcher.has_partial(first) && !matcher.is_on_device(first) && matcher.is_on_device(second);
  PartialLayer partial =
      follows_second ? matcher.identity(first, *matcher.view(second).packing) : matcher.take_partial(first);
  accel::Operand residual = matcher.operand(second, partial.output);
  if (node.op == "Sub" && main == 0) residual.quantization.scale *= -1;
  if (node.op == "Sub" && main == 1) {
    append_scale(partial.layer, std::vector<Affine>(partial.output.activation.channels, {-1, 0}));
  }
  partial.layer.stages.emplace_back(accel::Residual{residual});
  return partial;
}

}  // namespace

PartialLayer match_clamp(Matcher& matcher, const Node& node) {
  const auto [input, range] = bounds_of(matcher.constants(), node);
  PartialLayer partial = matcher.take_partial(input);
  partial.layer.stages.emplace_back(accel::Clamp{range});
  return partial;
}

PartialLayer match_leaky_relu(Matcher& matcher, const Node& node) {
  PartialLayer partial = matcher.take_partial(node.inputs[0]);
  partial.layer.stages.emplace_back(accel::LeakyRelu{slope_of(matcher.constants(), node)});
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
  return side ? match_with_constant(matcher, node, *side) : match_residual(matcher, node);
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
