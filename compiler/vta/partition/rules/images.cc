// The rules for operators that pool, join, enlarge or pad images.
#include <numeric>
#include <utility>

#include "compiler/ops/operators.h"
#include "compiler/vta/capabilities/conditions.h"
#include "compiler/vta/capabilities/resizing.h"
#include "compiler/vta/partition/cores.h"
#include "compiler/vta/partition/image.h"
#include "compiler/vta/partition/rules/rules.h"

namespace vtakit::placement {
namespace {

accel::Pool::Kind pool_kind(const Node& node) {
  return node.op.find("Max") != std::string::npos ? accel::Pool::Kind::kMax : accel::Pool::Kind::kAverage;
}

// For an operator that changes only height and width, be the tensor NCHW or NHWC.
int64_t held_channel_axis(const Matcher& matcher, const Node& node) {
  const std::optional<Packing> packing = matcher.view(node.inputs[0]).packing;
  const Ints axes = unchanged_channel_axes(matcher.graph(), node);
  for (const int64_t axis : axes) {
    if (!packing || packing->has_channels_at(matcher.shape(node.inputs[0]), axis)) return axis;
  }
  for (const int64_t axis : axes) {
    if (matcher.can_have_channels_at(node.inputs[0], axis)) return axis;
  }
  refuse("it changes the axis that the device holds as channels");
}

// Past this many pairs of phases, a pass for each axis is the faster way to resize.
constexpr int64_t kMaxPhases = 256;

accel::Resample::Line unchanged_line(int64_t size) {
  accel::Resample::Line line{Ints(size)};
  std::iota(line.sources.begin(), line.sources.end(), 0);
  return line;
}

// How often the line repeats each of its inputs. Zero if it does anything else.
int64_t repeats_of(const accel::Resample::Line& line, int64_t inputs) {
  const int64_t factor = std::ssize(line.sources) / inputs;
  if (line.denominator != 1 || std::ssize(line.sources) != factor * inputs) return 0;
  for (int64_t output = 0; output < std::ssize(line.sources); ++output) {
    if (line.sources[output] != output / factor) return 0;
  }
  return factor;
}

// The rows go into 16 bits, and the layer is left with the columns.
void resize_rows_first(Matcher& matcher, accel::Activation input, accel::Layer& layer) {
  auto& resample = std::get<accel::Resample>(layer.core);
  const auto [scale, zero_point] = layer.inputs[0].quantization;
  const int finer = is_wide(input.type) ? 1 : 1 << accel::kPlaneBits;
  const accel::Quantize grid{{scale / finer, zero_point * finer}, accel::kInt16};
  const accel::Activation between{
      input.images, {std::ssize(resample.rows.sources), input.size.x}, input.channels, grid.type};
  const accel::Resample rows{std::exchange(resample.rows, unchanged_line(between.size.y)),
                             unchanged_line(input.size.x)};
  layer.inputs[0] = {matcher.add_step({.core = rows, .inputs = layer.inputs, .stages = {grid}}, between),
                     grid.quantization};
}

}  // namespace

PartialLayer match_pool(Matcher& matcher, const Node& node) {
  const ImageInput input(matcher, node.inputs[0]);
  const accel::Pool pool{pool_kind(node), input.window(matcher.graph(), node),
                         node.attributes.flag("count_include_pad"),
                         input.extent(ops::window_of(matcher.graph(), node).pads_end, 0)};
  return input.partial(pool, matcher.shape(node.outputs[0]));
}

PartialLayer match_global_pool(Matcher& matcher, const Node& node) {
  const View view = matcher.view(node.inputs[0]);
  const Shape& shape = matcher.shape(node.inputs[0]);
  const int64_t axis = channel_axis_of_reduction(matcher.constants(), node);
  // Any height and width will do, as long as each image's pixels are together.
  Packing packing = channels_at(shape, axis);
  const int64_t area = packing.activation.pixels() / shape[0];
  if (packing.activation.images != shape[0]) packing.activation = {shape[0], {1, area}, shape[axis]};
  if (view.packing && view.packing->layout == packing.layout && view.packing->activation.images == shape[0] &&
      view.packing->activation.channels == shape[axis]) {
    packing = *view.packing;
  }
  const accel::Pool pool{.kind = pool_kind(node), .window = {.kernel = packing.activation.size}};
  return {{.core = pool, .inputs = {matcher.operand(node.inputs[0], packing)}},
          {{shape[0], {}, shape[axis]}, Layout({{shape[0] * shape[axis], 1}})}};
}

PartialLayer match_concat(Matcher& matcher, const Node& node) {
  const Shape& shape = matcher.shape(node.outputs[0]);
  const int64_t axis = from_front(node.attributes.integer("axis"), std::ssize(shape));
  PartialLayer partial{{.core = accel::Concat{}}, channels_at(shape, axis)};
  accel::Activation& output = partial.output.activation;
  std::optional<bool> joins_channels;
  for (const ValueId input : node.inputs) {
    if (!matcher.is_on_device(input)) continue;
    const Packing held = *matcher.view(input).packing;
    const bool has_channels_there = held.has_channels_at(matcher.shape(input), axis);
    joins_channels =
        joins_channels.value_or(false) || has_channels_there || matcher.can_have_channels_at(input, axis);
    if (has_channels_there) output = {held.activation.images, held.activation.size, shape[axis]};
  }
  refuse_unless(joins_channels.value_or(axis == matcher.likely_channel_axis(node.outputs[0])),
                "it joins along axis {}, which does not hold the channels", axis);
  for (const ValueId input : node.inputs) {
    Packing packing = channels_at(matcher.shape(input), axis);
    packing.activation = {output.images, output.size, packing.activation.channels};
    const bool is_real_constant =
        matcher.graph().constant(input) != nullptr && matcher.graph().type(input).dtype == DType::kFloat32;
    const auto grid = is_real_constant
                          ? matcher.rounding_ahead(node.outputs[0], /*only_beyond_selection=*/false)
                          : std::nullopt;
    partial.layer.inputs.push_back(grid ? matcher.constant(input, packing, *grid)
                                        : matcher.operand(input, packing));
  }
  return partial;
}

PartialLayer match_resize(Matcher& matcher, const Node& node) {
  const int64_t channel_axis = held_channel_axis(matcher, node);
  const ImageInput input(matcher, node.inputs[0], channel_axis);
  const Shape& shape = matcher.shape(node.outputs[0]);
  Ints axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  const auto line = [&](int64_t axis) {
    return axis < 0 ? unchanged_line(1) : resized_line(matcher.constants(), node, axis);
  };
  const auto [row_axis, column_axis] = input.spatial_part(axes, -1);
  const accel::Resample resample{line(row_axis), line(column_axis)};

  const accel::Activation from = matcher.plan().activations[input.operand().id];
  const accel::Extent factor{repeats_of(resample.rows, from.size.y),
                             repeats_of(resample.columns, from.size.x)};
  if (factor.area() > 0) return input.partial(accel::Upsample{factor}, shape);
  PartialLayer partial = input.partial(resample, shape);
  if (resample.rows.denominator * resample.columns.denominator > accel::Resample::kFinest ||
      accel::count_phases(resample.rows) * accel::count_phases(resample.columns) > kMaxPhases) {
    resize_rows_first(matcher, from, partial.layer);
  }
  return partial;
}

PartialLayer match_pad(Matcher& matcher, const Node& node) {
  const int64_t channel_axis = held_channel_axis(matcher, node);
  const ImageInput input(matcher, node.inputs[0], channel_axis);
  const Shape& shape = matcher.shape(node.outputs[0]);
  accel::Conv conv = identity_conv(shape[channel_axis]);
  conv.window.pad_before = input.spatial_part(padding_before(matcher.constants(), node), 0);
  PartialLayer partial = input.partial(std::move(conv), shape);

  // A convolution pads with its input's zero point, which for integers is ours to choose.
  partial.layer.inputs[0].quantization.zero_point +=
      static_cast<int>(padding_value(matcher.constants(), node));
  return partial;
}

}  // namespace vtakit::placement
