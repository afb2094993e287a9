#include "compiler/vta/capabilities/conditions.h"

#include <algorithm>
#include <cmath>

#include "compiler/vta/capabilities/movement.h"
#include "compiler/vta/capabilities/resizing.h"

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

void check_sum(const Constants& /*constants*/, const Node& node) { check_two_operands(node); }

void check_factor(const Constants& constants, const Node& node) {
  const std::optional<int> side = constant_side(constants, node);
  if (node.op != "Div") return;
  refuse_unless(side == 1, "it divides by more than a constant for each channel");
  check_no_broadcast(constants, node, node.inputs[0]);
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

void check_resize(const Constants& constants, const Node& node) {
  unchanged_channel_axes(constants.graph(), node);
  check_images(constants, node);
  resized_line(constants, node, 2);
}

void check_picks(const Constants& constants, const Node& node) { picks_of(constants, node, 0); }

void check_pad(const Constants& constants, const Node& node) {
  if (only_picks(node)) return check_picks(constants, node);
  unchanged_channel_axes(constants.graph(), node);
  check_images(constants, node);
  padding_before(constants, node);
  const double value = padding_value(constants, node);
  refuse_unless(value == 0 || is_device_integer(constants.graph().type(node.inputs[0]).dtype),
                "it pads with {}, not zero", value);
}

void check_norm(const Constants& constants, const Node& node) {
  refuse_unless(node.outputs.size() == 1, "it also gives its mean and deviation");
  refuse_unless(node.attributes.integer("p", 2) == 2, "it divides by a sum of magnitudes, not of squares");
  for (const int input : {1, 2}) row_parameter(constants, node, input, 0);
}

}  // namespace

const Conditions kAlways{"None"};
const Conditions kImages{"One or two spatial axes; any groups, strides, dilations and padding", check_images};
const Conditions kMatrices{
    "With one constant matrix, on either side of a MatMul: any batch axes, and a bias that is the same for "
    "each row. "
    "With two activations or a stack of constants: any broadcasting, and one scale for each side. Without "
    "`gather_weights` the host packs the right side, and the hardware batch must be 1."};
const Conditions kSums{"Two quantised tensors with any broadcasting, or a constant for each channel",
                       check_sum};
const Conditions kFactors{"Mul: the same. Div: by a constant for each channel", check_factor};
const Conditions kInference{"Constants for each channel", check_batch_norm};
const Conditions kPooling{"One or two spatial axes; no indices", check_pool};
const Conditions kOverPixels{
    "Over height and width, or over a sequence",
    [](const Constants& all, const Node& node) { channel_axis_of_reduction(all, node); }};
const Conditions kAnyAxis{"Along the channels, or along tokens or pixels; also with constants"};
const Conditions kConstantPositions{"Constant positions, with any steps and in any order", check_picks};
const Conditions kResizing{"Height and width, `nearest` or `linear`, to any size", check_resize};
const Conditions kConstantBorder{
    "`reflect`, `edge` or `wrap`; or height and width with zero, and for integers with any constant",
    check_pad};
const Conditions kBounds{"The same bounds for all elements",
                         [](const Constants& all, const Node& node) { bounds_of(all, node); }};
const Conditions kSlopes{"One slope for all elements, or one for each channel",
                         [](const Constants& all, const Node& node) { slopes_of(all, node); }};
const Conditions kShares{
    "The `reduce` extension; along the channels. A scalar factor and the Add of a quantised mask, which may "
    "broadcast, join it if their result is not quantised.",
    [](const Constants& all, const Node& node) { row_axis_of(all, node); }, &Extensions::reduce};
const Conditions kNorms{
    "The `reduce` extension; along the channels, with constant gains and offsets; `p` is 2", check_norm,
    &Extensions::reduce};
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

RealConstant slopes_of(const Constants& constants, const Node& node) {
  RealConstant slopes = node.op == "PRelu" ? constants.reals(node.inputs[1])
                                           : RealConstant{{}, {node.attributes.real("alpha", 0.01)}};
  for (const double slope : slopes.values) refuse_unless(std::isfinite(slope), "its slope is {}", slope);
  if (std::ranges::count(slopes.values, slopes.values.at(0)) == std::ssize(slopes.values))
    return {{}, {slopes.values[0]}};
  refuse_unless(std::ranges::count(slopes.shape, std::ssize(slopes.values)) == 1,
                "its slopes vary along several axes");
  return slopes;
}

RowAxis row_axis_of(const Constants& constants, const Node& node) {
  Shape shape = constants.shape(node.inputs[0]);
  const int64_t axis = from_front(node.attributes.integer("axis", -1), std::ssize(shape));
  if (node.op == "LayerNormalization" || node.op == "RMSNormalization") {
    shape[axis] = element_count(std::span(shape).subspan(axis));
    shape.resize(axis + 1);
  }
  return {shape, axis};
}

std::vector<double> row_parameter(const Constants& constants, const Node& node, int input, double fallback) {
  const auto [shape, axis] = row_axis_of(constants, node);
  RealConstant constant =
      node.input(input) == kNoValue ? RealConstant{{}, {fallback}} : constants.reals(node.inputs[input]);
  if (constant.values.size() == 1) constant.values.resize(shape[axis], double{constant.values[0]});
  const int64_t row_rank = std::ssize(constants.shape(node.inputs[0])) - axis;
  const auto across_rows =
      std::span(constant.shape).first(std::max<int64_t>(std::ssize(constant.shape) - row_rank, 0));
  refuse_unless(element_count(across_rows) == 1 && std::ssize(constant.values) == shape[axis],
                "its gains or offsets are {}, not one for each position along its axes",
                format_shape(constant.shape));
  refuse_unless(std::ranges::all_of(constant.values, [](double value) { return std::isfinite(value); }),
                "its gains or offsets are not finite");
  return std::move(constant.values);
}

}  // namespace vtakit::placement
