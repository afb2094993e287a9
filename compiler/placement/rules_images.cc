// The rules for operators that pool, join, enlarge or pad images.
#include <algorithm>
#include <cmath>

#include "compiler/ops/operators.h"
#include "compiler/placement/drafts.h"
#include "compiler/placement/image.h"
#include "compiler/placement/rules.h"
#include "compiler/vta/ir/refusal.h"

namespace vtakit::placement {
namespace {

accel::Pool::Kind pool_kind(const Node& node) {
  return node.op.find("Max") != std::string::npos ? accel::Pool::Kind::kMax : accel::Pool::Kind::kAverage;
}

// For an operator that keeps the sizes of the images' and the channels' axes, be they NCHW or NHWC.
int64_t unchanged_channel_axis(const Matcher& matcher, const Node& node) {
  const View view = matcher.view(node.inputs[0]);
  const Shape& input = matcher.shape(node.inputs[0]);
  const Shape& output = matcher.shape(node.outputs[0]);
  if (input.size() >= 3 && input[0] == output[0]) {
    for (const int64_t axis : {int64_t{1}, std::ssize(input) - 1}) {
      if (input[axis] == output[axis] && (!view.packing || view.packing->has_channels_at(input, axis))) {
        return axis;
      }
    }
  }
  refuse("it changes more than height and width: {} becomes {}", format_shape(input), format_shape(output));
}

// The axis that a reduction over height and width leaves, beside the first.
int64_t channel_axis_of_reduction(const Matcher& matcher, const Node& node) {
  if (node.op.starts_with("Global")) return 1;
  const Shape& shape = matcher.shape(node.inputs[0]);
  Ints axes = node.input(1) == kNoValue ? Ints{} : matcher.constants().ints(node.inputs[1]);
  for (int64_t& axis : axes) axis = from_front(axis, std::ssize(shape));
  Ints kept;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (std::ranges::count(axes, axis) == 0) kept.push_back(axis);
  }
  refuse_unless(!axes.empty() && kept.size() == 2 && kept[0] == 0,
                "it reduces other axes than height and width");
  return kept[1];
}

// The input position that a nearest Resize by a whole factor reads, as ONNX defines it.
int64_t nearest_source(const Attributes& attributes, int64_t position, int64_t size, int64_t factor) {
  const auto p = static_cast<double>(position);
  const auto scale = static_cast<double>(factor);
  const auto last = static_cast<double>(size - 1);
  const std::string coordinates = attributes.text("coordinate_transformation_mode", "half_pixel");
  refuse_unless(coordinates != "tf_crop_and_resize", "it crops");
  double source = (p + 0.5) / scale - 0.5;
  if (coordinates == "asymmetric") source = p / scale;
  if (coordinates == "tf_half_pixel_for_nn") source = (p + 0.5) / scale;
  if (coordinates == "align_corners") source = p * last / std::max((last + 1) * scale - 1, 1.0);

  const std::string rounding = attributes.text("nearest_mode", "round_prefer_floor");
  double rounded = std::ceil(source - 0.5);
  if (rounding == "round_prefer_ceil") rounded = std::floor(source + 0.5);
  if (rounding == "floor") rounded = std::floor(source);
  if (rounding == "ceil") rounded = std::ceil(source);
  return static_cast<int64_t>(std::clamp(rounded, 0.0, last));
}

// What a Pad adds before each axis. It must take nothing away.
Ints padding_before(const Matcher& matcher, const Node& node) {
  const Shape& shape = matcher.shape(node.inputs[0]);
  const Ints pads = matcher.constants().ints(node.inputs[1]);
  refuse_unless(std::ranges::all_of(pads, [](int64_t pad) { return pad >= 0; }), "it crops");
  if (node.input(3) == kNoValue) return {pads.begin(), pads.begin() + std::ssize(shape)};
  Ints before(shape.size());
  const Ints axes = matcher.constants().ints(node.inputs[3]);
  for (size_t i = 0; i < axes.size(); ++i) before[from_front(axes[i], std::ssize(shape))] = pads[i];
  return before;
}

}  // namespace

Draft match_pool(Matcher& matcher, const Node& node) {
  const ImageInput input(matcher, node.inputs[0]);
  refuse_unless(node.outputs.size() == 1, "it also gives the indices of its maxima");
  const accel::Pool pool{pool_kind(node), input.window(matcher.graph(), node),
                         node.attributes.flag("count_include_pad"),
                         input.extent(ops::window_of(matcher.graph(), node).pads_end, 0)};
  return input.draft(pool, matcher.shape(node.outputs[0]));
}

Draft match_global_pool(Matcher& matcher, const Node& node) {
  const View view = matcher.view(node.inputs[0]);
  const Shape& shape = matcher.shape(node.inputs[0]);
  const int64_t axis = channel_axis_of_reduction(matcher, node);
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

Draft match_concat(Matcher& matcher, const Node& node) {
  const Shape& shape = matcher.shape(node.outputs[0]);
  const int64_t axis = from_front(node.attributes.integer("axis"), std::ssize(shape));
  Draft draft{{.core = accel::Concat{}}, channels_at(shape, axis)};
  accel::Activation& output = draft.output.activation;
  std::optional<bool> joins_channels;
  for (const ValueId input : node.inputs) {
    const View view = matcher.view(input);
    if (!view.packing) continue;
    joins_channels =
        joins_channels.value_or(true) && view.packing->has_channels_at(matcher.shape(input), axis);
    output = {view.packing->activation.images, view.packing->activation.size, shape[axis]};
  }
  refuse_unless(joins_channels.value_or(axis == matcher.likely_channel_axis(node.outputs[0])),
                "it joins along axis {}, which does not hold the channels", axis);
  for (const ValueId input : node.inputs) {
    Packing packing = channels_at(matcher.shape(input), axis);
    packing.activation = {output.images, output.size, packing.activation.channels};
    draft.layer.inputs.push_back(matcher.operand(input, packing));
  }
  return draft;
}

Draft match_resize(Matcher& matcher, const Node& node) {
  const ImageInput input(matcher, node.inputs[0], unchanged_channel_axis(matcher, node));
  const std::string mode = node.attributes.text("mode", "nearest");
  refuse_unless(mode == "nearest", "its mode is {}, but the accelerator only repeats pixels", mode);
  const Shape& from = matcher.shape(node.inputs[0]);
  const Shape& to = matcher.shape(node.outputs[0]);
  const std::vector<double> scales =
      node.input(2) == kNoValue ? std::vector<double>{} : matcher.constants().reals(node.inputs[2]).values;
  bool whole = node.attributes.text("keep_aspect_ratio_policy", "stretch") == "stretch" &&
               std::ranges::all_of(scales, [](double scale) { return scale == std::floor(scale); });
  Ints factors;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    whole = whole && to[axis] % from[axis] == 0;
    factors.push_back(to[axis] / from[axis]);
  }
  refuse_unless(whole, "it does not enlarge by whole factors: {} becomes {}", format_shape(from),
                format_shape(to));
  for (size_t axis = 0; axis < from.size(); ++axis) {
    for (int64_t position = 0; position < to[axis]; ++position) {
      refuse_unless(
          nearest_source(node.attributes, position, from[axis], factors[axis]) == position / factors[axis],
          "its coordinate and rounding modes do not repeat each pixel equally often");
    }
  }
  return input.draft(accel::Upsample{input.spatial_part(factors, 1)}, to);
}

Draft match_pad(Matcher& matcher, const Node& node) {
  const int64_t channel_axis = unchanged_channel_axis(matcher, node);
  const ImageInput input(matcher, node.inputs[0], channel_axis);
  const std::string mode = node.attributes.text("mode", "constant");
  refuse_unless(mode == "constant", "its mode is {}, but the accelerator pads only with a constant", mode);
  const Shape& shape = matcher.shape(node.outputs[0]);
  accel::Conv conv = identity_conv(shape[channel_axis]);
  conv.window.pad_before = input.spatial_part(padding_before(matcher, node), 0);
  Draft draft = input.draft(std::move(conv), shape);

  // A convolution pads with its input's zero point, which for integers is ours to choose.
  const double value = node.input(2) == kNoValue ? 0 : matcher.constants().scalar(node.inputs[2]);
  refuse_unless(value == 0 || is_8_bit(matcher.graph().type(node.inputs[0]).dtype),
                "it pads with {}, not zero", value);
  draft.layer.inputs[0].quantization.zero_point += static_cast<int>(value);
  return draft;
}

}  // namespace vtakit::placement
