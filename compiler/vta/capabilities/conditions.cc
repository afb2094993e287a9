#include "compiler/vta/capabilities/conditions.h"

#include <algorithm>
#include <cmath>

#include "compiler/vta/capabilities/movement.h"

namespace vtakit::placement {
namespace {

void check_two_operands(const Node& node) {
  refuse_unless(node.inputs.size() == 2, "it has {} operands", node.inputs.size());
}

void check_no_broadcast(const Constants& constants, const Node& node, ValueId input) {
  const TensorType& type = constants.graph().type(input);
  const Shape& shape = constants.shape(node.outputs[0]);
  if (!type.is_static() || element_count(type.shape) != element_count(shape)) {
    refuse("it broadcasts an activation to {}", format_shape(shape));
  }
}

void check_images(const Constants& constants, const Node& node) {
  const Shape& shape = constants.shape(node.inputs[0]);
  if (shape.size() != 3 && shape.size() != 4) {
    refuse("its input is {}, but the accelerator's images have one or two spatial axes", format_shape(shape));
  }
}

void check_sum(const Constants& constants, const Node& node) {
  const std::optional<int> side = constant_side(constants, node);
  for (const int operand : {0, 1}) {
    if (operand != side) check_no_broadcast(constants, node, node.inputs[operand]);
  }
}

void check_factor(const Constants& constants, const Node& node) {
  const std::optional<int> side = constant_side(constants, node);
  refuse_unless(side.has_value(),
                "the accelerator multiplies element by element only by a constant for each channel");
  check_no_broadcast(constants, node, node.inputs[1 - *side]);
  refuse_unless(node.op != "Div" || side == 1, "it divides by an activation");
}

void check_batch_norm(const Constants& constants, const Node& node) {
  refuse_unless(node.outputs.size() == 1 && !node.attributes.flag("training_mode"), "it is in training mode");
  const Shape& shape = constants.shape(node.inputs[0]);
  refuse_unless(shape.size() >= 2, "its input has no channels");
  for (const ValueId parameter : std::span(node.inputs).subspan(1)) {
    refuse_unless(std::ssize(constants.reals(parameter).values) == shape[1],
                  "it normalises each position apart");
  }
}

void check_pool(const Constants& constants, const Node& node) {
  check_images(constants, node);
  refuse_unless(node.outputs.size() == 1, "it also gives the indices of its maxima");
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

void check_resize(const Constants& constants, const Node& node) {
  unchanged_channel_axes(constants.graph(), node);
  check_images(constants, node);
  const std::string mode = node.attributes.text("mode", "nearest");
  refuse_unless(mode == "nearest", "its mode is {}, but the accelerator only repeats pixels", mode);

  const Shape& from = constants.shape(node.inputs[0]);
  const Shape& to = constants.shape(node.outputs[0]);
  const std::vector<double> scales =
      node.input(2) == kNoValue ? std::vector<double>{} : constants.reals(node.inputs[2]).values;
  bool whole = node.attributes.text("keep_aspect_ratio_policy", "stretch") == "stretch" &&
               std::ranges::all_of(scales, [](double scale) { return scale == std::floor(scale); });
  for (size_t axis = 0; axis < from.size(); ++axis)
    whole = whole && from[axis] > 0 && to[axis] % from[axis] == 0;
  refuse_unless(whole, "it does not enlarge by whole factors: {} becomes {}", format_shape(from),
                format_shape(to));
  for (size_t axis = 0; axis < from.size(); ++axis) {
    const int64_t factor = to[axis] / from[axis];
    for (int64_t position = 0; position < to[axis]; ++position) {
      refuse_unless(nearest_source(node.attributes, position, from[axis], factor) == position / factor,
                    "its coordinate and rounding modes do not repeat each pixel equally often");
    }
  }
}

void check_pad(const Constants& constants, const Node& node) {
  unchanged_channel_axes(constants.graph(), node);
  check_images(constants, node);
  const std::string mode = node.attributes.text("mode", "constant");
  refuse_unless(mode == "constant", "its mode is {}, but the accelerator pads only with a constant", mode);
  padding_before(constants, node);
  const double value = padding_value(constants, node);
  refuse_unless(value == 0 || is_device_integer(constants.graph().type(node.inputs[0]).dtype),
                "it pads with {}, not zero", value);
}

}  // namespace

const Conditions kAlways{"None"};
const Conditions kImages{"One or two spatial axes; any groups, strides, dilations and padding", check_images};
const Conditions kMatrices{
    "With one constant matrix, on either side of a MatMul: any batch axes, and a bias that is the same for "
    "each "
    "row. With two activations or a stack of constants: any broadcasting, one scale for each side, and "
    "hardware "
    "batch 1; the host packs the right side."};
const Conditions kSums{"Two tensors of one size, or a constant for each channel", check_sum};
const Conditions kFactors{"By a constant for each channel", check_factor};
const Conditions kInference{"Constants for each channel", check_batch_norm};
const Conditions kPooling{"One or two spatial axes; no indices", check_pool};
const Conditions kOverPixels{
    "Over height and width, or over a sequence",
    [](const Constants& all, const Node& node) { channel_axis_of_reduction(all, node); }};
const Conditions kAnyAxis{"Along the channels, or along tokens or pixels; also with constants"};
const Conditions kConstantPositions{"Constant positions, with any steps and in any order",
                                    [](const Constants& all, const Node& node) { picks_of(all, node, 0); }};
const Conditions kRepeatedPixels{"`nearest`, by whole factors, in modes that repeat each pixel equally often",
                                 check_resize};
const Conditions kConstantBorder{"Height and width, with zero; for integers, with any constant", check_pad};
const Conditions kBounds{"The same bounds for all elements",
                         [](const Constants& all, const Node& node) { bounds_of(all, node); }};
const Conditions kOneSlope{"One slope for all elements",
                           [](const Constants& all, const Node& node) { slope_of(all, node); }};
const Conditions kFunctionOfOneTensor{
    "The `lookup` or `interpolate` extension. They must be part of an element-wise function of one tensor, "
    "such as SiLU, "
    "which may "
    "use the element-wise operators above too, and quantise on the way.",
    nullptr, &Extensions::lookup};

std::optional<int> constant_side(const Constants& constants, const Node& node) {
  check_two_operands(node);
  for (const int side : {1, 0}) {
    const Shape& shape = constants.shape(node.inputs[side]);
    const int64_t varying_axes = std::ssize(shape) - std::ranges::count(shape, 1);
    if (constants.contains(node.inputs[side]) && varying_axes <= 1) return side;
  }
  return std::nullopt;
}

int64_t channel_axis_of_reduction(const Constants& constants, const Node& node) {
  if (node.op.starts_with("Global")) return 1;
  const int64_t rank = constants.graph().type(node.inputs[0]).rank();
  Ints axes = node.input(1) == kNoValue ? Ints{} : constants.ints(node.inputs[1]);
  for (int64_t& axis : axes) axis = from_front(axis, rank);
  Ints kept;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) == 0) kept.push_back(axis);
  }
  refuse_unless(!axes.empty() && kept.size() == 2 && kept[0] == 0,
                "it reduces other axes than height and width");
  return kept[1];
}

Ints unchanged_channel_axes(const Graph& graph, const Node& node) {
  const Shape& input = graph.type(node.inputs[0]).shape;
  const Shape& output = graph.type(node.outputs[0]).shape;
  Ints axes;
  for (const int64_t axis : {int64_t{1}, std::ssize(input) - 1}) {
    if (input.size() >= 3 && input[0] == output[0] && input[axis] == output[axis]) axes.push_back(axis);
  }
  if (axes.empty()) {
    refuse("it changes more than height and width: {} becomes {}", format_shape(input), format_shape(output));
  }
  return axes;
}

Ints padding_before(const Constants& constants, const Node& node) {
  const int64_t rank = constants.graph().type(node.inputs[0]).rank();
  const Ints pads = constants.ints(node.inputs[1]);
  refuse_unless(std::ranges::all_of(pads, [](int64_t pad) { return pad >= 0; }), "it crops");
  if (node.input(3) == kNoValue) return {pads.begin(), pads.begin() + rank};
  Ints before(rank);
  const Ints axes = constants.ints(node.inputs[3]);
  for (size_t i = 0; i < axes.size(); ++i) before[from_front(axes[i], rank)] = pads[i];
  return before;
}

double padding_value(const Constants& constants, const Node& node) {
  return node.input(2) == kNoValue ? 0 : constants.scalar(node.inputs[2]);
}

Bounds bounds_of(const Constants& constants, const Node& node) {
  Bounds bounds{node.inputs[0]};
  if (node.op == "Relu") {
    bounds.range.min = 0;
  } else if (node.op == "Clip") {
    if (node.input(1) != kNoValue) bounds.range.min = constants.scalar(node.inputs[1]);
    if (node.input(2) != kNoValue) bounds.range.max = constants.scalar(node.inputs[2]);
  } else {
    check_two_operands(node);
    ValueId bound = node.inputs[1];
    if (constants.contains(bounds.input)) std::swap(bounds.input, bound);
    check_no_broadcast(constants, node, bounds.input);
    (node.op == "Max" ? bounds.range.min : bounds.range.max) = constants.scalar(bound);
  }
  return bounds;
}

double slope_of(const Constants& constants, const Node& node) {
  const double slope =
      node.op == "PRelu" ? constants.scalar(node.inputs[1]) : node.attributes.real("alpha", 0.01);
  refuse_unless(std::isfinite(slope), "its slope is {}", slope);
  return slope;
}

}  // namespace vtakit::placement
