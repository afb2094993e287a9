// The rules for element-wise operators, which extend the draft of their input.
#include <algorithm>
#include <cmath>

#include "compiler/placement/drafts.h"
#include "compiler/placement/rules.h"
#include "compiler/vta/ir/refusal.h"

namespace vtakit::placement {
namespace {

using accel::Affine;

void require_no_broadcast(const Matcher& matcher, const Node& node, ValueId input) {
  const Shape& shape = matcher.shape(node.outputs[0]);
  refuse_unless(
      matcher.graph().type(input).is_static() && element_count(matcher.shape(input)) == element_count(shape),
      "it broadcasts an activation to {}", format_shape(shape));
}

// `maps` run along `axis` of the input, or are one for all.
Draft apply_maps(Matcher& matcher, ValueId input, std::vector<Affine> maps, std::optional<int64_t> axis) {
  Draft draft = matcher.take_draft(input, axis);
  if (axis) {
    refuse_unless(draft.output.has_channels_at(matcher.shape(input), *axis),
                  "its constant varies along axis {}, which does not hold the channels", *axis);
  } else {
    maps.resize(draft.output.activation.channels, Affine{maps.front()});
  }
  for (const Affine& map : maps) {
    refuse_unless(std::isfinite(map.scale) && std::isfinite(map.bias), "its result is not finite");
  }
  append_scale(draft.layer, std::move(maps));
  return draft;
}

int64_t varying_axes(const Shape& shape) { return std::ssize(shape) - std::ranges::count(shape, 1); }

Affine arithmetic_map(const std::string& op, double constant, bool constant_is_first) {
  if (op == "Mul") return {constant, 0};
  if (op == "Div") {
    refuse_unless(!constant_is_first, "it divides by an activation");
    return {1 / constant, 0};
  }
  if (op == "Sub") return constant_is_first ? Affine{-1, constant} : Affine{1, -constant};
  return {1, constant};
}

Draft match_with_constant(Matcher& matcher, const Node& node, int constant_side) {
  const ValueId input = node.inputs[1 - constant_side];
  require_no_broadcast(matcher, node, input);
  const RealConstant constant = matcher.constants().reals(node.inputs[constant_side]);
  std::vector<Affine> maps;
  for (const double value : constant.values)
    maps.push_back(arithmetic_map(node.op, value, constant_side == 0));
  std::optional<int64_t> axis;
  if (maps.size() > 1) {
    const auto varying = std::ranges::find(constant.shape, std::ssize(maps));
    axis = std::ssize(matcher.shape(input)) - (constant.shape.end() - varying);
  }
  return apply_maps(matcher, input, std::move(maps), axis);
}

Draft match_residual(Matcher& matcher, const Node& node) {
  refuse_unless(node.op != "Mul" && node.op != "Div",
                "the accelerator multiplies element by element only by a constant for each channel");
  for (const ValueId input : node.inputs) require_no_broadcast(matcher, node, input);
  // The array multiplies the residual by a whole number of fine units, which a much coarser operand exhausts.
  const auto scale = [&](ValueId id) {
    return matcher.has_draft(id) ? accel::Range{}.max : matcher.view(id).quantization.scale;
  };
  const int main = scale(node.inputs[1]) > 2 * scale(node.inputs[0]) ? 1 : 0;
  const ValueId first = node.inputs[main];
  const ValueId second = node.inputs[1 - main];
  const bool follows_second =
      !matcher.has_draft(first) && !matcher.is_on_device(first) && matcher.is_on_device(second);
  Draft draft =
      follows_second ? matcher.identity(first, *matcher.view(second).packing) : matcher.take_draft(first);
  accel::Operand residual = matcher.operand(second, draft.output);
  if (node.op == "Sub" && main == 0) residual.quantization.scale *= -1;
  if (node.op == "Sub" && main == 1) {
    append_scale(draft.layer, std::vector<Affine>(draft.output.activation.channels, {-1, 0}));
  }
  draft.layer.stages.emplace_back(accel::Residual{residual});
  return draft;
}

}  // namespace

Draft match_clamp(Matcher& matcher, const Node& node) {
  const Constants& constants = matcher.constants();
  ValueId input = node.inputs[0];
  accel::Range range;
  if (node.op == "Relu") {
    range.min = 0;
  } else if (node.op == "Clip") {
    if (node.input(1) != kNoValue) range.min = constants.scalar(node.inputs[1]);
    if (node.input(2) != kNoValue) range.max = constants.scalar(node.inputs[2]);
  } else {
    refuse_unless(node.inputs.size() == 2, "it has {} operands", node.inputs.size());
    ValueId bound = node.inputs[1];
    if (constants.contains(input)) std::swap(input, bound);
    (node.op == "Max" ? range.min : range.max) = constants.scalar(bound);
    require_no_broadcast(matcher, node, input);
  }
  Draft draft = matcher.take_draft(input);
  draft.layer.stages.emplace_back(accel::Clamp{range});
  return draft;
}

Draft match_leaky_relu(Matcher& matcher, const Node& node) {
  Draft draft = matcher.take_draft(node.inputs[0]);
  const double slope =
      node.op == "PRelu" ? matcher.constants().scalar(node.inputs[1]) : node.attributes.real("alpha", 0.01);
  refuse_unless(std::isfinite(slope), "its slope is {}", slope);
  draft.layer.stages.emplace_back(accel::LeakyRelu{slope});
  return draft;
}

Draft match_hard_sigmoid(Matcher& matcher, const Node& node) {
  const accel::Affine map{node.attributes.real("alpha", 0.2), node.attributes.real("beta", 0.5)};
  Draft draft = apply_maps(matcher, node.inputs[0], {map}, std::nullopt);
  draft.layer.stages.emplace_back(accel::Clamp{{0, 1}});
  return draft;
}

Draft match_arithmetic(Matcher& matcher, const Node& node) {
  refuse_unless(node.inputs.size() == 2, "it has {} operands", node.inputs.size());
  for (const int side : {1, 0}) {
    const ValueId operand = node.inputs[side];
    if (matcher.constants().contains(operand) && varying_axes(matcher.shape(operand)) <= 1) {
      return match_with_constant(matcher, node, side);
    }
  }
  return match_residual(matcher, node);
}

Draft match_batch_norm(Matcher& matcher, const Node& node) {
  refuse_unless(node.outputs.size() == 1 && !node.attributes.flag("training_mode"), "it is in training mode");
  refuse_unless(matcher.shape(node.inputs[0]).size() >= 2, "its input has no channels");
  const auto parameter = [&](int index) { return matcher.constants().reals(node.inputs[index]).values; };
  const std::vector<double> gain = parameter(1);
  const std::vector<double> bias = parameter(2);
  const std::vector<double> mean = parameter(3);
  const std::vector<double> variance = parameter(4);
  refuse_unless(std::ssize(gain) == matcher.shape(node.inputs[0])[1], "it normalises each position apart");
  std::vector<accel::Affine> maps;
  for (size_t c = 0; c < gain.size(); ++c) {
    const double factor = gain[c] / std::sqrt(variance[c] + node.attributes.real("epsilon", 1e-5));
    maps.push_back({factor, bias[c] - factor * mean[c]});
  }
  return apply_maps(matcher, node.inputs[0], std::move(maps), 1);
}

}  // namespace vtakit::placement
