// The rules for operators that multiply and add.
#include <algorithm>
#include <functional>
#include <numeric>

#include "compiler/vta/ir/refusal.h"
#include "compiler/vta/partition/cores.h"
#include "compiler/vta/partition/image.h"
#include "compiler/vta/partition/rules/rules.h"

namespace vtakit::placement {
namespace {

// Brings the weights into the accelerator's order: element i of filter o is at starts[o] + offsets[i].
accel::Conv gather_filters(FilterCache& cache, const Weights& weights, const Ints& starts,
                           const Ints& offsets) {
  accel::Conv conv{.weights = cache.gather(weights.stored, starts, offsets),
                   .bias = std::vector<double>(starts.size())};
  for (const int64_t start : starts) conv.weight_quantization.push_back(weights.quantization_at(start));
  for (const int64_t offset : offsets) {
    refuse_unless(&weights.quantization_at(offset) == &weights.quantization_at(0),
                  "its weights' scales differ within one output channel, along axis {}",
                  weights.axis.value_or(0));
  }
  return conv;
}

// ONNX has [output][input of the group][tap], and for a transposed convolution [input][output of the
// group][tap].
accel::Conv conv_filters(FilterCache& cache, const Weights& weights, int64_t groups, bool transposed) {
  const Shape& shape = weights.stored.shape();
  const int64_t taps = weights.stored.count() / (shape[0] * shape[1]);
  const int64_t depth = transposed ? shape[0] / groups : shape[1];
  const int64_t per_group = transposed ? shape[1] : shape[0] / groups;
  const int64_t output_stride = transposed ? taps : depth * taps;
  const int64_t input_stride = transposed ? per_group * taps : taps;
  Ints starts;
  for (int64_t o = 0; o < groups * per_group; ++o) {
    starts.push_back(o / per_group * per_group * depth * taps + o % per_group * output_stride);
  }
  Ints offsets;
  for (int64_t i = 0; i < taps * depth; ++i) offsets.push_back(i % depth * input_stride + i / depth);
  return gather_filters(cache, weights, starts, offsets);
}

// Applies Gemm's alpha and beta, and a bias.
void scale_and_add_bias(const Matcher& matcher, const Node& node, PartialLayer& partial) {
  const int64_t channels = partial.output.activation.channels;
  std::vector<accel::Affine> maps(channels, {node.attributes.real("alpha", 1), 0});
  if (node.input(2) != kNoValue) {
    const RealConstant bias = matcher.constants().reals(node.input(2));
    const int64_t count = std::ssize(bias.values);
    refuse_unless(count == 1 || count == bias.shape.back(), "its bias differs from row to row");
    const double beta = node.attributes.real("beta", 1);
    for (int64_t c = 0; c < channels; ++c) maps[c].bias = beta * bias.values[c % count];
  }
  append_scale(partial.layer, std::move(maps));
}

// Each row of a matrix as a run of whole pixels.
struct Rows {
  accel::Extent pixels;
  Layout starts;
  Layout within;
};

// If the rows are the activation's pixels, lines or images, in any order and each with its elements in any
// order, a convolution with a kernel of that size multiplies them where they lie.
std::optional<Rows> find_rows(const Packing& packing, int64_t length) {
  const accel::Activation& activation = packing.activation;
  const auto parts = packing.layout.split({activation.pixels() * activation.channels / length, length});
  if (!parts || parts->back().offset(length - 1) != length - 1) return std::nullopt;
  for (const accel::Extent pixels : {accel::Extent{}, accel::Extent{1, activation.size.x}, activation.size}) {
    if (pixels.area() * activation.channels == length) return Rows{pixels, parts->front(), parts->back()};
  }
  return std::nullopt;
}

PartialLayer match_dense(Matcher& matcher, const Node& node) {
  const ValueId input = node.inputs[0];
  const View view = matcher.view(input);
  const Weights weights = matcher.constants().weights(node.inputs[1]);
  const Shape& shape = matcher.shape(input);
  const bool transposed_input = node.attributes.flag("transA");
  const int64_t length = transposed_input ? shape.front() : shape.back();
  const int64_t columns = weights.stored.count() / length;

  const Packing matrix = channels_at({element_count(shape) / length, length}, 1);
  const bool in_place = !transposed_input && view.packing && find_rows(*view.packing, length);
  const Packing& packing = in_place ? *view.packing : matrix;
  const Rows rows = find_rows(packing, length).value();

  const bool transposed_weights = node.attributes.flag("transB");
  Ints starts(columns);
  for (int64_t o = 0; o < columns; ++o) starts[o] = transposed_weights ? o * length : o;
  Ints offsets(length);
  for (int64_t k = 0; k < length; ++k) offsets[rows.within.offset(k)] = transposed_weights ? k : k * columns;
  accel::Conv conv = gather_filters(matcher.filters(), weights, starts, offsets);
  conv.window.kernel = rows.pixels;

  std::vector<Layout::Digit> digits = rows.starts.digits();
  for (Layout::Digit& digit : digits) digit.stride = digit.stride / length * columns;
  digits.push_back({columns, 1});
  const accel::Activation& images = packing.activation;
  const accel::Extent size{images.size.y / rows.pixels.y, images.size.x / rows.pixels.x};
  return {{.core = std::move(conv),
           .inputs = {matcher.operand(input, transposed_input ? channels_at(shape, 0) : packing)}},
          {{images.images, size, columns}, Layout(digits)}};
}

// A constant matrix times an activation is a dense layer over the activation's columns.
PartialLayer match_dense_from_the_left(Matcher& matcher, const Node& node) {
  const ValueId input = node.inputs[1];
  const auto by_columns = [&](ValueId id) {
    return channels_at(matcher.shape(id), std::ssize(matcher.shape(id)) - 2);
  };
  Packing packing = by_columns(input);
  Packing output = by_columns(node.outputs[0]);
  const int64_t length = packing.activation.channels;
  if (const auto held = matcher.view(input).packing;
      held && held->layout == packing.layout && held->activation.channels == length) {
    packing = *held;
  }
  output.activation = {packing.activation.images, packing.activation.size, output.activation.channels};

  Ints starts(output.activation.channels);
  for (int64_t o = 0; o < std::ssize(starts); ++o) starts[o] = o * length;
  Ints offsets(length);
  std::iota(offsets.begin(), offsets.end(), 0);
  const Weights weights = matcher.constants().weights(node.inputs[0]);
  return {{.core = gather_filters(matcher.filters(), weights, starts, offsets),
           .inputs = {matcher.operand(input, packing)}},
          output};
}

}  // namespace

PartialLayer match_conv(Matcher& matcher, const Node& node) {
  const ImageInput input(matcher, node.inputs[0]);
  const int64_t groups = node.attributes.integer("group", 1);
  const bool transposed = node.op == "ConvTranspose";
  accel::Conv conv =
      conv_filters(matcher.filters(), matcher.constants().weights(node.inputs[1]), groups, transposed);
  conv.window = input.window(matcher.graph(), node);
  conv.groups = groups;
  conv.transposed = transposed;
  PartialLayer partial = input.partial(std::move(conv), matcher.shape(node.outputs[0]));
  scale_and_add_bias(matcher, node, partial);
  return partial;
}

PartialLayer match_matrix_product(Matcher& matcher, const Node& node) {
  const auto is_constant_matrix = [&](ValueId id) {
    const Shape& shape = matcher.shape(id);
    const auto is_one = [](int64_t size) { return size == 1; };
    return matcher.constants().contains(id) &&
           (shape.size() <= 2 || std::all_of(shape.begin(), shape.end() - 2, is_one));
  };
  const bool has_weights_on_the_left = node.op == "MatMul" && matcher.pinned_strategy(node) != "matmul" &&
                                       is_constant_matrix(node.inputs[0]) &&
                                       matcher.shape(node.inputs[0]).size() >= 2 &&
                                       matcher.shape(node.inputs[1]).size() >= 2;
  PartialLayer partial = is_constant_matrix(node.inputs[1]) ? match_dense(matcher, node)
                         : has_weights_on_the_left          ? match_dense_from_the_left(matcher, node)
                                                            : match_product_of_activations(matcher, node);
  scale_and_add_bias(matcher, node, partial);
  return partial;
}

}  // namespace vtakit::placement
