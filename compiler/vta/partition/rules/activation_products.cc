// The rule for a matrix product whose two sides are known only at run time.
#include <array>
#include <ranges>

#include "compiler/vta/lower/places.h"
#include "compiler/vta/partition/rules/rules.h"
#include "support/integers.h"

namespace vtakit::placement {
namespace {

// The axes of a tensor that make up an activation's images, its one column of pixels, and its channels. Any
// other axis has size 1.
Packing packing_along(const Shape& shape, const std::array<Ints, 3>& axes) {
  std::vector<Layout::Digit> digits(shape.size());
  std::array<int64_t, 3> sizes{1, 1, 1};
  int64_t stride = 1;
  for (int group = 2; group >= 0; --group) {
    for (const int64_t axis : std::views::reverse(axes[group])) {
      digits[axis] = {shape[axis], stride};
      stride *= shape[axis];
      sizes[group] *= shape[axis];
    }
  }
  return {{sizes[0], {sizes[1], 1}, sizes[2]}, Layout(digits)};
}

// One side of the product.
struct Side {
  ValueId id;
  Shape shape;  // of the output's rank
  int64_t summed_axis;
  Ints kept_axes;    // of this tensor
  Ints output_axes;  // the same, in the output
  Ints shared_axes;  // those that both sides have, ahead of the matrices

  Packing summed_as_channels() const { return packing_along(shape, {shared_axes, kept_axes, {summed_axis}}); }
  Packing summed_as_pixels() const { return packing_along(shape, {shared_axes, {summed_axis}, kept_axes}); }
};

// A batch axis that only one side has adds to its rows or columns. So broadcasting copies nothing.
std::array<Side, 2> sides_of(const Matcher& matcher, const Node& node) {
  const int64_t last = std::ssize(matcher.shape(node.outputs[0])) - 1;
  std::array<Side, 2> sides{{{node.inputs[0]}, {node.inputs[1]}}};
  for (Side& side : sides) {
    side.shape = matcher.shape(side.id);
    refuse_unless(side.shape.size() >= 2, "one of its two activations is a vector");
    side.shape.insert(side.shape.begin(), last + 1 - std::ssize(side.shape), 1);
  }
  auto& [left, right] = sides;
  for (int64_t axis = 0; axis < last - 1; ++axis) {
    (left.shape[axis] == right.shape[axis] ? left.shared_axes
     : right.shape[axis] == 1              ? left.kept_axes
                                           : right.kept_axes)
        .push_back(axis);
  }
  right.shared_axes = left.shared_axes;
  const auto add_matrix = [&](Side& side, bool sums_last_axis, int64_t output_axis) {
    side.summed_axis = sums_last_axis ? last : last - 1;
    side.output_axes = side.kept_axes;
    side.output_axes.push_back(output_axis);
    side.kept_axes.push_back(sums_last_axis ? last - 1 : last);
  };
  add_matrix(left, !node.attributes.flag("transA"), last - 1);
  add_matrix(right, node.attributes.flag("transB"), last);
  return sides;
}

accel::MatMul packed_by_host(Matcher& matcher, const Side& left, const Side& right) {
  const View inputs = matcher.view(left.id);
  const View weights = matcher.view(right.id);
  HostInput matrix = matcher.host_input(right.id, right.summed_as_channels());
  const accel::Activation shape = matrix.packing.activation;
  matrix.form = HostInput::Matrix{};
  HostInput corrections = matrix;
  corrections.form = HostInput::Corrections{
      inputs.quantization.zero_point - plane_origin(inputs.type), weights.quantization.zero_point,
      accel::bits_to_drop(accel::reach_of_products(inputs.type, weights.type, shape.channels))};

  const int64_t block_in = matcher.config().block_in();
  const int64_t block_out = matcher.config().block_out();
  const int64_t column_blocks = ceil_div(shape.size.y, block_out);
  const accel::Activation blocks{
      shape.images, {column_blocks * ceil_div(shape.channels, block_in), 1}, block_out * block_in};
  const accel::Activation sums{shape.images, {}, size_of(DType::kInt32) * column_blocks * block_out};
  return {{matcher.add_host_input(blocks, weights.type, std::move(matrix)), weights.quantization},
          matcher.add_host_input(sums, accel::kInt8, std::move(corrections))};
}

// The lanes past a tensor's channels hold anything, and LOAD would make weights of them.
accel::ActivationId with_whole_blocks(Matcher& matcher, accel::ActivationId id) {
  accel::Activation wider = matcher.plan().activations[id];
  const int64_t channels = wider.channels;
  wider.channels = round_up(channels, matcher.config().block_in());
  if (wider.channels == channels) return id;
  std::vector<int8_t> weights(wider.channels * channels);
  for (int64_t channel = 0; channel < channels; ++channel) weights[channel * (channels + 1)] = 1;
  accel::Layer copy = copy_layer(matcher.plan(), {id});
  copy.core = accel::Conv{.weights = accel::SharedWeights(std::move(weights)),
                          .weight_quantization = std::vector<accel::Quantization>(wider.channels),
                          .bias = std::vector<double>(wider.channels)};
  return matcher.add_step(std::move(copy), wider);
}

accel::GatheredMatMul gathered(Matcher& matcher, const Side& left, const Side& right, bool transposed) {
  accel::GatheredMatMul product{
      matcher.operand(right.id, transposed ? right.summed_as_channels() : right.summed_as_pixels()),
      transposed};
  if (transposed) product.matrix.id = with_whole_blocks(matcher, product.matrix.id);
  if (const View inputs = matcher.view(left.id);
      inputs.quantization.zero_point != plane_origin(inputs.type)) {
    accel::Activation ones = left.summed_as_channels().activation;
    ones.size = {};
    product.ones = matcher.plan().add_constant(ones, std::vector<int32_t>(ones.images * ones.channels, 1));
  }
  return product;
}

}  // namespace

PartialLayer match_product_of_activations(Matcher& matcher, const Node& node) {
  auto [left, right] = sides_of(matcher, node);
  const auto sums_its_channels = [&](const Side& side) {
    return matcher.holds_channels_of(side.id, side.summed_as_channels());
  };
  // The array sums over the left side's channels. The transposed product may have them there.
  if (matcher.is_on_device(left.id) && !sums_its_channels(left) && sums_its_channels(right) &&
      node.input(2) == kNoValue) {
    std::swap(left, right);
  }

  PartialLayer partial{
      {.inputs = {matcher.operand(left.id, left.summed_as_channels())}},
      packing_along(matcher.shape(node.outputs[0]), {left.shared_axes, left.output_axes, right.output_axes})};
  const bool transposed = matcher.is_on_device(right.id)
                              ? sums_its_channels(right)
                              : accel::why_no_gathering(matcher.config(), false).has_value();
  if (!accel::why_no_gathering(matcher.config(), transposed)) {
    partial.layer.core = gathered(matcher, left, right, transposed);
  } else {
    partial.layer.core = packed_by_host(matcher, left, right);
  }
  return partial;
}

}  // namespace vtakit::placement
