// Convolutions and matrix products.
#include <algorithm>
#include <numeric>

#include "compiler/frontend/tflite/operators/windows.h"
#include "compiler/frontend/tflite/translation.h"

namespace vtakit::tflite {
namespace {

// An integer bias counts in steps of the operands' scales multiplied, whatever scale it claims for itself.
Name bias_of(Call& call, size_t bias, size_t data = 0) {
  if (!call.has(bias)) return {};
  const Name values = call.stored(bias);
  if (!is_quantised(call.info(data)) || !call.info(1).grid) return call.cast(values, call.real_type(data));
  std::vector<float> scales = call.info(1).grid->scales;
  call.budget().spend(std::ssize(scales) * size_of(DType::kFloat32));
  for (float& scale : scales) scale *= call.info(data).grid->scales[0];
  return call.add(
      "Mul", {call.cast(values, DType::kFloat32), call.constant(Tensor::of({std::ssize(scales)}, scales))});
}

const Shape& shape_with_rank(const Call& call, size_t input, int64_t rank) {
  const Shape& shape = call.info(input).shape;
  require(call.rank(input) == rank && std::ranges::min(shape) > 0,
          "input {} has the shape {}, and needs {} axes", input, format_shape(shape), rank);
  return shape;
}

// Filters are OHWI. Depthwise ones are 1HWO.
void convolution(Call& call) {
  const bool is_depthwise = call.operation().op == "DEPTHWISE_CONV_2D";
  const int64_t filter_depth = is_depthwise ? 1 : shape_with_rank(call, 1, 4)[3];
  const int64_t channels = call.rank(0) == 4 ? call.info(0).shape[3] : shape_with_rank(call, 1, 4)[3];
  Attributes attributes = sliding_window(call);
  attributes.set({"dilations", spatial_option(call, "dilation")});
  attributes.set({"group", std::max<int64_t>(channels / filter_depth, 1)});
  const Texts operands{call.real(0, kChannelsFirst),
                       call.weights(1, is_depthwise ? Order{3, 0, 1, 2} : kChannelsFirst), bias_of(call, 2)};
  call.give(call.add("Conv", operands, attributes), kChannelsFirst);
}

// Filters are DHWIO.
void convolution_3d(Call& call) {
  Attributes attributes = sliding_window(call, 3);
  attributes.set({"dilations", spatial_option(call, "dilation", 3)});
  const Texts operands{call.real(0, {0, 4, 1, 2, 3}), call.weights(1, {4, 3, 0, 1, 2}), bias_of(call, 2)};
  call.give(call.transpose(call.add("Conv", operands, attributes), {0, 2, 3, 4, 1}));
}

Name spread(Call& call, size_t data, size_t bias, const std::optional<Ints>& size) {
  Attributes attributes = sliding_window(call);
  if (size) {
    // VALID pads nothing, and leaves any further rows and columns at the end. So does this.
    attributes.set({"auto_pad", "SAME_UPPER"});
    attributes.set({"output_shape", *size});
  }
  const Texts operands{call.real(data, kChannelsFirst), call.real(1, {3, 0, 1, 2}),
                       bias_of(call, bias, data)};
  return call.add("ConvTranspose", operands, attributes);
}

// Its inputs are the result's shape, the filters, the data and a bias.
void transposed_convolution(Call& call) {
  std::optional<Ints> size = fixed_image_size(call);
  if (call.value(0).constant()) {
    const Ints shape = call.constant_ints(0);
    require(shape.size() == 4, "its result has {} axes, not 4", shape.size());
    size = {shape[1], shape[2]};
  }
  Name result = spread(call, 2, 3, size);
  // The model computes its size, which must then be the one that the padding implies.
  if (!size)
    result = call.add("Reshape", {result, call.add("Gather", {call.indices(0), call.ints(kChannelsFirst)})});
  call.give(result, kChannelsFirst);
}

void mediapipe_transposed_convolution(Call& call) { call.give(spread(call, 0, 2, {}), kChannelsFirst); }

void fully_connected(Call& call) {
  require(call.option("shuffled_weights") == 0, "its weights are shuffled, which is not supported");
  const int64_t depth = shape_with_rank(call, 1, 2)[1];
  const Name bias = bias_of(call, 2);
  if (call.option("keep_dims") != 0 && call.rank(0) != 2) {
    const Name product = call.add("MatMul", {call.real(0), call.weights(1, {1, 0})});
    return call.give(bias.empty() ? product : call.add("Add", {product, bias}));
  }
  const bool is_matrix = call.rank(0) == 2 && call.info(0).shape[1] == depth;
  const Name rows = is_matrix ? call.real(0) : call.reshape(call.real(0), {-1, depth});
  call.give(call.add("Gemm", {rows, call.weights(1), bias}, {{"transB", 1}}));
}

void batch_matmul(Call& call) {
  const auto order = [&](size_t input, std::string_view adjoint) {
    if (call.option(adjoint) == 0) return Order{};
    Order axes(std::max<int64_t>(call.rank(input), 2));
    std::iota(axes.begin(), axes.end(), 0);
    std::reverse(axes.end() - 2, axes.end());
    return axes;
  };
  call.give(
      call.add("MatMul", {call.real(0, order(0, "adjoint_x")), call.weights(1, order(1, "adjoint_y"))}));
}

constexpr Translation kProducts[] = {
    {"BATCH_MATMUL", batch_matmul},
    {"CONV_2D", convolution},
    {"CONV_3D", convolution_3d},
    {"Convolution2DTransposeBias", mediapipe_transposed_convolution},
    {"DEPTHWISE_CONV_2D", convolution},
    {"FULLY_CONNECTED", fully_connected},
    {"TRANSPOSE_CONV", transposed_convolution},
};

}  // namespace

Translations product_translations() { return kProducts; }

}  // namespace vtakit::tflite
