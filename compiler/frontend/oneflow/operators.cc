#include "compiler/frontend/oneflow/operators.h"

#include <algorithm>
#include <numeric>

#include "support/integers.h"

namespace vtakit::oneflow {
namespace {

// The name of a value.
using Name = std::string;

// One operation on its way into the graph.
struct Call {
  const Operation& operation;
  const Attributes& attributes;
  std::string onnx_op;
  importer::SourceGraph& graph;
  int temporaries = 0;
  int64_t constant_elements = 0;

  const Name& input(size_t index = 0) const {
    require(index < operation.operands.size(), "operand {} is missing", index);
    return operation.operands[index];
  }
  const Shape& input_shape(size_t index = 0) const {
    input(index);
    return operation.operand_types[index].shape;
  }
  const Shape& shape() const { return operation.type.shape; }

  Name add(std::string op, Texts inputs, Attributes settings = {}) {
    graph.nodes.push_back(
        {std::move(op), attributes.text("op_name"), std::move(inputs), {fresh_name()}, std::move(settings)});
    return graph.nodes.back().outputs[0];
  }
  Name constant(Tensor tensor) {
    constant_elements += tensor.count();
    return graph.initializers.emplace(fresh_name(), std::move(tensor)).first->first;
  }
  Name ints(const Ints& values) { return constant(Tensor::of({std::ssize(values)}, values)); }
  // In the result's element type.
  Name scalar(double value) {
    return add("Cast", {constant(Tensor::of<double>({}, {value}))},
               {{"to", static_cast<int64_t>(operation.type.dtype)}});
  }
  Name fresh_name() { return fmt::format("{}/{}", operation.result, temporaries++); }
};

Ints twice(Ints list) {
  const Ints copy = list;
  list.insert(list.end(), copy.begin(), copy.end());
  return list;
}

void require_rank(const Shape& shape, size_t rank) {
  require(shape.size() == rank, "it has a tensor of shape {}, and needs {} axes", format_shape(shape), rank);
}

// Lets a list broadcast along one axis of the result.
Name along_axis(Call& call, const Name& list, int64_t axis) {
  require(axis >= 0 && axis < std::ssize(call.shape()), "its result has no axis {}", axis);
  Ints shape(call.shape().size() - axis, 1);
  shape[0] = -1;
  return call.add("Reshape", {list, call.ints(shape)});
}

Name same(Call& call) { return call.add(call.onnx_op, call.operation.operands); }

Name with_alpha(Call& call) {
  return call.add(call.onnx_op, {call.input()}, {{"alpha", call.attributes.real("alpha", 1)}});
}

Name with_scalar(Call& call) {
  const double operand = call.attributes.flag("has_int_operand") ? call.attributes.integer("int_operand")
                                                                 : call.attributes.real("float_operand", 0);
  return call.add(call.onnx_op, {call.input(), call.scalar(operand)});
}

Name clip(Call& call) {
  const auto bound = [&](std::string_view name, std::string_view other_name) {
    if (!call.attributes.has(name)) name = other_name;
    return call.attributes.has(name) ? call.scalar(call.attributes.real(name, 0)) : Name();
  };
  return call.add("Clip", {call.input(), bound("min_val", "floating_min"), bound("max_val", "floating_max")});
}

Name convolution(Call& call) {
  const Attributes& given = call.attributes;
  Attributes settings{{"dilations", given.ints("dilation_rate")},
                      {"group", given.integer("groups", 1)},
                      {"pads", twice(given.ints("padding_before"))},
                      {"strides", given.ints("strides")}};
  if (given.has("output_padding")) settings.set({"output_padding", given.ints("output_padding")});
  return call.add(call.onnx_op, call.operation.operands, settings);
}

Name batch_norm(Call& call) {
  require(call.attributes.integer("axis") == 1, "its channels are not on axis 1");
  return call.add("BatchNormalization",
                  {call.input(0), call.input(3), call.input(4), call.input(1), call.input(2)},
                  {{"epsilon", call.attributes.real("epsilon", 1e-5)}});
}

Name matrix_product(Call& call) {
  const auto operand = [&](size_t index, std::string_view flag) {
    if (!call.attributes.flag(flag)) return call.input(index);
    Ints perm(std::max<size_t>(call.input_shape(index).size(), 2));
    std::iota(perm.begin(), perm.end(), 0);
    std::reverse(perm.end() - 2, perm.end());
    return call.add("Transpose", {call.input(index)}, {{"perm", perm}});
  };
  require(call.operation.operands.size() == 2, "it has {} operands, not 2", call.operation.operands.size());
  const Name product = call.add("MatMul", {operand(0, "transpose_a"), operand(1, "transpose_b")});
  const double alpha = call.attributes.real("alpha", 1);
  return alpha == 1 ? product : call.add("Mul", {product, call.scalar(alpha)});
}

Name pool(Call& call) {
  const Attributes& given = call.attributes;
  require(given.integer("divisor_override", 0) == 0, "divisor_override is not supported");
  Attributes settings{{"ceil_mode", given.integer("ceil_mode", 0)},
                      {"kernel_shape", given.ints("kernel_size")},
                      {"pads", twice(given.ints("padding"))},
                      {"strides", given.ints("stride")}};
  if (given.has("dilation")) settings.set({"dilations", given.ints("dilation")});
  if (given.has("count_include_pad")) settings.set({"count_include_pad", given.integer("count_include_pad")});
  return call.add(call.onnx_op, {call.input()}, settings);
}

// Row k averages the kth of `to` windows over `from` elements.
Tensor averaging_matrix(int64_t from, int64_t to) {
  constexpr int64_t kMaxWeights = 1 << 22;
  require(from > 0 && from * to <= kMaxWeights,
          "it pools {} elements to {}, and their product must be from 1 to {}", from, to, kMaxWeights);
  Tensor matrix(DType::kFloat32, {to, from});
  for (int64_t row = 0; row < to; ++row) {
    const int64_t begin = row * from / to;
    const int64_t length = ceil_div((row + 1) * from, to) - begin;
    std::ranges::fill(matrix.values<float>().subspan(row * from + begin, length),
                      1.0F / static_cast<float>(length));
  }
  return matrix;
}

Name adaptive_average_pool(Call& call) {
  const Shape& from = call.input_shape();
  const Shape& to = call.shape();
  require_rank(from, 4);
  require_rank(to, 4);
  require(element_count(to) > 0, "its result is empty");
  if (from == to) return call.input();
  if (from[2] % to[2] == 0 && from[3] % to[3] == 0) {
    const Ints window{from[2] / to[2], from[3] / to[3]};
    return call.add("AveragePool", {call.input()}, {{"kernel_shape", window}, {"strides", window}});
  }
  const Name columns = call.add("Transpose", {call.constant(averaging_matrix(from[3], to[3]))});
  return call.add("MatMul", {call.constant(averaging_matrix(from[2], to[2])),
                             call.add("MatMul", {call.input(), columns})});
}

Name upsample(Call& call) {
  const Attributes& given = call.attributes;
  const bool is_nearest = call.operation.op == "upsample_nearest_2d";
  const char* coordinates = is_nearest                    ? "asymmetric"
                            : given.flag("align_corners") ? "align_corners"
                                                          : "half_pixel";
  const Attributes settings{{"coordinate_transformation_mode", coordinates},
                            {"mode", is_nearest ? "nearest" : "linear"},
                            {"nearest_mode", "floor"}};
  if (!given.ints("output_size", {}).empty() || given.flag("align_corners")) {
    return call.add("Resize", {call.input(), "", "", call.ints(call.shape())}, settings);
  }
  const auto scale = [&](std::string_view name) { return static_cast<float>(given.real(name, 1)); };
  const Tensor scales = Tensor::of<float>({4}, {1, 1, scale("height_scale"), scale("width_scale")});
  return call.add("Resize", {call.input(), "", call.constant(scales)}, settings);
}

Name pad_with_constant(Call& call) {
  Ints pads = call.attributes.ints("padding_before");
  std::ranges::copy(call.attributes.ints("padding_after"), std::back_inserter(pads));
  return call.add("Pad", {call.input(), call.ints(pads),
                          call.scalar(call.attributes.real("floating_constant_value", 0))});
}

Name pad_from_border(Call& call) {
  const Ints sides = call.attributes.ints("padding");  // Left, right, top, bottom.
  require(sides.size() == 4, "its padding has {} entries, not 4", sides.size());
  return call.add("Pad", {call.input(), call.ints({0, 0, sides[2], sides[0], 0, 0, sides[3], sides[1]})},
                  {{"mode", call.operation.op == "reflection_pad2d" ? "reflect" : "edge"}});
}

Name reshape(Call& call) { return call.add("Reshape", {call.input(), call.ints(call.shape())}); }

Name slice(Call& call) {
  const auto list = [&](std::string_view name) { return call.ints(call.attributes.ints(name)); };
  return call.add("Slice", {call.input(), list("start"), list("stop"), "", list("step")});
}

Name narrow(Call& call) {
  const Name start = call.ints({call.attributes.integer("start")});
  const Name stop = call.add("Add", {start, call.ints({call.attributes.integer("length")})});
  return call.add("Slice", {call.input(), start, stop, call.ints({call.attributes.integer("dim")})});
}

Name reduce(Call& call) {
  return call.add(call.onnx_op, {call.input(), call.ints(call.attributes.ints("axis"))},
                  {{"keepdims", call.attributes.integer("keepdims")}});
}

Name variance(Call& call) {
  const Name axes = call.ints(call.attributes.ints("dim"));
  const Name deviations = call.add("Sub", {call.input(), call.add("ReduceMean", {call.input(), axes})});
  const Name squares =
      call.add("ReduceSumSquare", {deviations, axes}, {{"keepdims", call.attributes.integer("keepdim")}});
  const int64_t count = element_count(call.input_shape()) / std::max<int64_t>(element_count(call.shape()), 1);
  return call.add(
      "Div", {squares,
              call.scalar(static_cast<double>(count - (call.attributes.integer("unbiased") != 0 ? 1 : 0)))});
}

Name bias_add(Call& call) {
  return call.add("Add", {call.input(0), along_axis(call, call.input(1), call.attributes.integer("axis"))});
}

Name prelu(Call& call) { return call.add("PRelu", {call.input(0), along_axis(call, call.input(1), 1)}); }

Name concat(Call& call) {
  return call.add("Concat", call.operation.operands, {{"axis", call.attributes.integer("axis")}});
}

Name transpose(Call& call) {
  return call.add("Transpose", {call.input()}, {{"perm", call.attributes.ints("perm")}});
}

Name hard_sigmoid(Call& call) { return call.add("HardSigmoid", {call.input()}, {{"alpha", 1.0 / 6}}); }

Name silu(Call& call) { return call.add("Mul", {call.input(), call.add("Sigmoid", {call.input()})}); }

Name square(Call& call) { return call.add("Mul", {call.input(), call.input()}); }

Name reciprocal_root(Call& call) { return call.add("Reciprocal", {call.add("Sqrt", {call.input()})}); }

struct Translation {
  std::string_view op;
  Name (*apply)(Call&);
  std::string_view onnx_op;  // For a function that serves several.
};

constexpr Translation kTranslations[] = {
    {"abs", same, "Abs"},
    {"adaptive_avg_pool2d", adaptive_average_pool},
    {"add_n", same, "Sum"},
    {"add_n2", same, "Add"},
    {"avg_pool_2d", pool, "AveragePool"},
    {"batch_matmul", matrix_product},
    {"bias_add", bias_add},
    {"broadcast_add", same, "Add"},
    {"broadcast_div", same, "Div"},
    {"broadcast_matmul", matrix_product},
    {"broadcast_mul", same, "Mul"},
    {"broadcast_sub", same, "Sub"},
    {"clip_by_scalar", clip},
    {"clip_by_scalar_max", clip},
    {"clip_by_scalar_min", clip},
    {"concat", concat},
    {"conv1d", convolution, "Conv"},
    {"conv2d", convolution, "Conv"},
    {"deconv2d", convolution, "ConvTranspose"},
    {"elementwise_maximum", same, "Max"},
    {"elementwise_minimum", same, "Min"},
    {"elu", with_alpha, "Elu"},
    {"erf", same, "Erf"},
    {"exp", same, "Exp"},
    {"expand_dims", reshape},
    {"flatten", reshape},
    {"gelu", same, "Gelu"},
    {"hardsigmoid", hard_sigmoid},
    {"hardswish", same, "HardSwish"},
    {"hardtanh", clip},
    {"identity", same, "Identity"},
    {"leaky_relu", with_alpha, "LeakyRelu"},
    {"log", same, "Log"},
    {"log_softmax", same, "LogSoftmax"},
    {"matmul", matrix_product},
    {"max_pool_2d", pool, "MaxPool"},
    {"mish", same, "Mish"},
    {"narrow", narrow},
    {"negative", same, "Neg"},
    {"normalization_infer", batch_norm},
    {"pad", pad_with_constant},
    {"prelu", prelu},
    {"reduce_max", reduce, "ReduceMax"},
    {"reduce_sum", reduce, "ReduceSum"},
    {"reflection_pad2d", pad_from_border},
    {"relu", same, "Relu"},
    {"replication_pad2d", pad_from_border},
    {"reshape", reshape},
    {"rsqrt", reciprocal_root},
    {"scalar_add", with_scalar, "Add"},
    {"scalar_div", with_scalar, "Div"},
    {"scalar_mul", with_scalar, "Mul"},
    {"scalar_pow", with_scalar, "Pow"},
    {"sigmoid", same, "Sigmoid"},
    {"silu", silu},
    {"slice", slice},
    {"softmax", same, "Softmax"},
    {"sqrt", same, "Sqrt"},
    {"square", square},
    {"squeeze", reshape},
    {"tanh", same, "Tanh"},
    {"transpose", transpose},
    {"upsample_bilinear_2d", upsample},
    {"upsample_nearest_2d", upsample},
    {"var", variance},
};

const Translation* find_translation(std::string_view op) {
  return std::ranges::find(kTranslations, op, &Translation::op);
}

}  // namespace

bool is_supported(std::string_view op) { return find_translation(op) != std::end(kTranslations); }

int64_t translate(const Operation& operation, importer::SourceGraph& graph) {
  require(operation.attributes.text("data_format", "channels_first") == "channels_first",
          "only channels_first is supported: save the graph without ONEFLOW_ENABLE_NHWC");
  const Translation& translation = *find_translation(operation.op);
  Call call{operation, operation.attributes, std::string(translation.onnx_op), graph};
  const size_t first_node = graph.nodes.size();
  call.add("Identity", {translation.apply(call)});
  graph.nodes.back().outputs = {operation.result};
  // The node that gives the result bears the layer's name, and those around it are told apart.
  for (size_t index = first_node; index < graph.nodes.size(); ++index) {
    if (index + 2 != graph.nodes.size()) graph.nodes[index].name += "/" + graph.nodes[index].op;
  }
  return call.constant_elements;
}

}  // namespace vtakit::oneflow
