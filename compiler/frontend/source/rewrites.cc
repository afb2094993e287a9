// The rewrites of standard operators: mostly from older opsets to the newest.
#include "compiler/frontend/source/rewrites.h"

#include <algorithm>

#include "compiler/ops/definitions/reduction.h"
#include "compiler/ops/definitions/sliding_window.h"
#include "support/integers.h"

namespace vtakit::importer {
namespace {

// An attribute that a later opset made an input.
struct MovedAttribute {
  std::string_view op;
  std::string_view attribute;
  int position;
};

// "Reduce" stands for the whole family.
constexpr MovedAttribute kMovedAttributes[] = {
    {"Clip", "min", 1},   {"Clip", "max", 2},       {"DFT", "axis", 2},        {"Pad", "pads", 1},
    {"Pad", "value", 2},  {"Reduce", "axes", 1},    {"Reshape", "shape", 1},   {"Slice", "starts", 1},
    {"Slice", "ends", 2}, {"Slice", "axes", 3},     {"Split", "split", 1},     {"Squeeze", "axes", 1},
    {"TopK", "k", 1},     {"Unsqueeze", "axes", 1}, {"Upsample", "scales", 1},
};

// A lone float becomes a scalar of `real_type`.
ValueId attribute_as_constant(Builder& build, const Attribute& attribute, DType real_type) {
  if (const auto* tensor = std::get_if<Tensor>(&attribute.value)) return build.constant(*tensor);
  if (const auto* ints = std::get_if<Ints>(&attribute.value)) return build.ints(*ints);
  if (const auto* real = std::get_if<double>(&attribute.value)) return build.scalar(real_type, *real);
  if (const auto* integer = std::get_if<int64_t>(&attribute.value)) {
    return build.constant(Tensor::of<int64_t>({}, {*integer}));
  }
  const auto* reals = std::get_if<Reals>(&attribute.value);
  require(reals != nullptr, "attribute '{}' holds strings, which are not supported", attribute.name);
  return build.constant(Tensor::of<float>({std::ssize(*reals)}, {reals->begin(), reals->end()}));
}

void move_attributes_to_inputs(Call& call) {
  const std::string family = call.node.op.starts_with("Reduce") ? "Reduce" : call.node.op;
  for (const auto& [op, name, position] : kMovedAttributes) {
    if (op != family || !call.node.attributes.has(name)) continue;
    const Attribute& attribute = *std::ranges::find(call.node.attributes.all(), name, &Attribute::name);
    call.set_input(position, attribute_as_constant(call.build, attribute, call.type(0).dtype));
    call.node.attributes.erase(name);
  }
}

// Before opset 7, the second operand lines up with the first from a given axis.
void upgrade_legacy_broadcast(Call& call) {
  Attributes& attributes = call.node.attributes;
  const bool is_per_channel_slope = call.node.op == "PRelu" && call.type(1).rank() == 1;
  if (is_per_channel_slope || (attributes.flag("broadcast") && attributes.has("axis"))) {
    const int64_t rank = call.type(0).rank();
    const int64_t first = rank < 2 ? 0 : ops::axis_in(rank, attributes.integer("axis", 1));
    Ints trailing;
    for (int64_t axis = call.type(1).rank(); first + axis < rank; ++axis) trailing.push_back(axis);
    call.set_input(1, call.build.add("Unsqueeze", {call.input(1), call.build.ints(trailing)}));
    attributes.erase("axis");
  }
  for (const char* name : {"broadcast", "consumed_inputs", "is_test"}) attributes.erase(name);
}

// The padding that gives one output for each stride, or a transposed convolution the output that it asks for.
int64_t total_padding(const Call& call, const ops::Window& window, size_t axis) {
  const int64_t size = call.type(0).shape[axis + 2];
  const int64_t stride = window.strides[axis];
  const int64_t span = ops::span_of(window, axis);
  const Attributes& attributes = call.node.attributes;
  require(size != kDynamic || (stride == 1 && !attributes.has("output_shape")),
          "its padding depends on a size that is known only at run time: give it explicit pads");
  if (call.node.op != "ConvTranspose") {
    return size == kDynamic ? span - 1
                            : std::max<int64_t>((ceil_div(size, stride) - 1) * stride + span - size, 0);
  }
  const size_t rank = window.kernel.size();
  const Ints extra = attributes.ints("output_padding", Ints(rank, 0));
  const Ints asked = attributes.ints("output_shape", Ints(rank, size * stride));
  require(extra.size() == rank && asked.size() >= rank,
          "'output_padding' or 'output_shape' has the wrong length");
  const int64_t wanted = asked[asked.size() - rank + axis];
  require(std::max(wanted, extra[axis]) <= kMaxTensorElements && std::min(wanted, extra[axis]) >= kDynamic,
          "'output_padding' or 'output_shape' is out of range");
  return (size - 1) * stride + extra[axis] + span - wanted;
}

ValueIds explicit_padding(Call& call) {
  Attributes& attributes = call.node.attributes;
  const std::string mode =
      ops::choice(attributes, "auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", ""});
  if (mode == "VALID") attributes.erase("pads");
  if (mode.starts_with("SAME") || attributes.has("output_shape")) {
    const ops::Window window = ops::window_of(call.build.graph(), call.node);
    const size_t rank = window.kernel.size();
    Ints pads(2 * rank);
    for (size_t axis = 0; axis < rank; ++axis) {
      const int64_t total = total_padding(call, window, axis);
      pads[axis] = total < 0 ? 0 : mode == "SAME_UPPER" ? total / 2 : total - total / 2;
      pads[rank + axis] = total - pads[axis];
    }
    attributes.set({"pads", pads});
    attributes.erase("ceil_mode");
  }
  attributes.erase("auto_pad");
  attributes.erase("output_shape");
  return call.emit();
}

ValueIds constant(Call& call) {
  const std::vector<Attribute>& attributes = call.node.attributes.all();
  require(attributes.size() == 1, "it has {} values, and must have one", attributes.size());
  return {attribute_as_constant(call.build, attributes[0], DType::kFloat32)};
}

ValueIds cast_like(Call& call) {
  return {call.build.add("Cast", {call.input(0)}, {{"to", static_cast<int64_t>(call.type(1).dtype)}})};
}

ValueIds dropout(Call& call) {
  const auto is_zero = [&](int position) {
    const Tensor* value = call.build.graph().constant(call.node.input(position));
    return value != nullptr && value->count() == 1 && value->as_double(0) == 0;
  };
  require(!call.has(2) || is_zero(2) || is_zero(1),
          "in training mode its result is random, which is not supported: export the model for inference");
  if (call.output_count == 1) return {call.input(0)};
  const ValueId kept = call.build.scalar(call.opset < 10 ? call.type(0).dtype : DType::kBool, 1);
  return {call.input(0), call.build.add("Expand", {kept, call.build.add("Shape", {call.input(0)})})};
}

ValueIds batch_normalization(Call& call) {
  require(call.node.attributes.flag("spatial", true),
          "statistics for each pixel (spatial = 0) are not supported");
  call.node.attributes.erase("spatial");
  return call.emit();
}

// Before opset 13 these work on all the axes from `axis` on at once.
ValueIds softmax(Call& call) {
  if (call.opset >= 13) return call.emit();
  const TensorType x = call.type(0);
  const int64_t axis = ops::axis_in(x.rank(), call.node.attributes.integer("axis", x.rank() > 1 ? 1 : 0));
  if (std::all_of(x.shape.begin() + axis + 1, x.shape.end(), [](int64_t size) { return size == 1; })) {
    call.node.attributes.set({"axis", axis});
    return call.emit();
  }
  Builder& build = call.build;
  const ValueId rows = build.add(call.node.op, {build.add("Flatten", {call.input(0)}, {{"axis", axis}})});
  return {build.add("Reshape", {rows, build.add("Shape", {call.input(0)})}, {{"allowzero", 1}})};
}

ValueIds resize(Call& call) {
  if (call.node.op == "Upsample" || call.opset < 11) {
    call.node.op = "Resize";
    call.node.inputs = {call.input(0), kNoValue, call.input(1)};
    call.node.attributes.set({"coordinate_transformation_mode", "asymmetric"});
    call.node.attributes.set({"nearest_mode", "floor"});
  }
  // ONNX's cases for these opsets align corners to a size such as 4 * 0.6, and its later ones to the whole
  // number.
  if (call.opset < 19) call.node.attributes.set({"unrounded_size", 1});
  for (int position = 1; position < std::ssize(call.node.inputs); ++position) {
    if (call.has(position) && call.type(position).shape == Shape{0}) call.set_input(position, kNoValue);
  }
  return call.emit();
}

// Before opset 22 the indices count positions in the shape that the window implies, which is then padded.
ValueIds max_unpool(Call& call) {
  if (call.opset >= 22 || !call.has(2)) return call.emit();
  Builder& build = call.build;
  const ValueId implied = build.add("MaxUnpool", {call.input(0), call.input(1)}, call.node.attributes);
  const ValueId growth = build.add("Sub", {call.input(2), build.add("Shape", {implied})});
  const ValueId pads = build.add("Concat", {build.ints(Ints(call.type(0).rank(), 0)), growth}, {{"axis", 0}});
  return {build.add("Pad", {implied, pads})};
}

// From opset 29 the left operand may have any rank.
ValueIds gemm(Call& call) {
  const int64_t rank = call.type(0).rank();
  if (call.opset < 29 || rank == 2) return call.emit();
  Builder& build = call.build;
  const Attributes& attributes = call.node.attributes;
  const auto oriented = [&](int position, std::string_view flag) {
    Ints perm = ops::axes_from(0, call.type(position).rank());
    if (attributes.flag(flag) && perm.size() > 1) std::swap(perm[perm.size() - 2], perm.back());
    return build.add("Transpose", {call.input(position)}, {{"perm", perm}});
  };
  const auto scaled = [&](ValueId id, std::string_view factor) {
    return build.add("Mul", {id, build.scalar(call.type(0).dtype, attributes.real(factor, 1))});
  };
  const ValueId product =
      scaled(build.add("MatMul", {oriented(0, "transA"), oriented(1, "transB")}), "alpha");
  const bool has_bias = call.has(2) && attributes.real("beta", 1) != 0;
  return {has_bias ? build.add("Add", {product, scaled(call.input(2), "beta")}) : product};
}

ValueIds hamming_window(Call& call) {
  if (call.opset < 29) {
    call.node.attributes.set({"alpha", 25.0 / 46});
    call.node.attributes.set({"beta", 21.0 / 46});
  }
  return call.emit();
}

ValueIds scatter(Call& call) {
  call.node.op = "ScatterElements";
  return call.emit();
}

ValueIds roi_align(Call& call) {
  if (call.opset < 16) call.node.attributes.set({"coordinate_transformation_mode", "output_half_pixel"});
  return call.emit();
}

ValueIds fourier_transform(Call& call) {
  if (!call.has(2)) call.set_input(2, call.build.scalar(DType::kInt64, call.opset < 20 ? 1 : -2));
  return call.emit();
}

constexpr std::string_view kExplicitPads = "explicit `pads`";
constexpr std::string_view kOneAxis = "one axis, as in opset 13";

constexpr Rewrite kStandardRewrites[] = {
    {"AveragePool", explicit_padding, kExplicitPads},
    {"BatchNormalization", batch_normalization, "no `spatial`"},
    {"CastLike", cast_like, "Cast"},
    {"Constant", constant, "a constant"},
    {"Conv", explicit_padding, kExplicitPads},
    {"ConvInteger", explicit_padding, kExplicitPads},
    {"ConvTranspose", explicit_padding, kExplicitPads},
    {"DFT", fourier_transform, "an explicit axis"},
    {"Dropout", dropout, "its input; refused in training mode", ops::inputs_from(1)},
    {"Gemm", gemm, "MatMul, unless it multiplies two matrices"},
    {"HammingWindow", hamming_window, "the coefficients of its opset"},
    {"Hardmax", softmax, kOneAxis},
    {"Identity", [](Call& call) { return ValueIds{call.input(0)}; }, "its input"},
    {"LogSoftmax", softmax, kOneAxis},
    {"LpPool", explicit_padding, kExplicitPads},
    {"MaxPool", explicit_padding, kExplicitPads},
    {"MaxUnpool", max_unpool, "the indices of opset 22"},
    {"Resize", resize, "the inputs of opset 13"},
    {"RoiAlign", roi_align, "the coordinates of opset 16"},
    {"Scatter", scatter, "ScatterElements"},
    {"Softmax", softmax, kOneAxis},
    {"TfIdfVectorizer", count_ngrams, "comparisons and sums; integers only"},
    {"Upsample", resize, "Resize", ops::only_input(1)},
};

}  // namespace

ValueId Call::input(int position) const {
  require(has(position), "input {} is missing", position);
  require(!is_sequence(node.inputs[position]), "input {} is a sequence, and must be a tensor", position);
  return node.inputs[position];
}

void Call::set_input(int position, ValueId id) {
  if (position >= std::ssize(node.inputs)) node.inputs.resize(position + 1, kNoValue);
  node.inputs[position] = id;
}

void Call::accept(int max_inputs, std::string_view attributes) const {
  for (int position = max_inputs; position < std::ssize(node.inputs); ++position)
    require(!has(position), "input {} is not supported", position);
  const std::string known = fmt::format(" {} ", attributes);
  for (const Attribute& attribute : node.attributes.all()) {
    require(known.find(" " + attribute.name + " ") != std::string::npos, "attribute '{}' is not supported",
            attribute.name);
  }
}

ValueId Call::add(std::string op, ValueIds inputs, Attributes attributes) const {
  Node other{.op = std::move(op), .inputs = std::move(inputs), .attributes = std::move(attributes)};
  return add_canonical({build, opset, std::move(other), 1, sequences})[0];
}

std::span<const Rewrite> standard_rewrites() { return kStandardRewrites; }

const std::vector<Rewrite>& all_rewrites() {
  static const std::vector<Rewrite> kAll = [] {
    std::vector<Rewrite> all;
    for (const std::span<const Rewrite> table :
         {standard_rewrites(), composite_rewrites(), quantised_rewrites(), sequence_rewrites(),
          ort_fusion_rewrites(), ort_attention_rewrites(), ort_weight_rewrites(), qonnx_rewrites()})
      all.insert(all.end(), table.begin(), table.end());
    return all;
  }();
  return kAll;
}

const Rewrite* find_rewrite(std::string_view op) {
  const auto found = std::ranges::find(all_rewrites(), op, &Rewrite::name);
  return found == all_rewrites().end() ? find_qonnx_rewrite(op) : &*found;
}

ValueIds add_canonical(Call call) {
  if (call.node.op == "Identity" && is_sequence(call.node.input(0))) return {call.node.input(0)};
  if (std::ranges::count(sequence_rewrites(), call.node.op, &Rewrite::name) == 0)
    require_tensors(call.node.inputs, "input");
  if (call.opset < 7) upgrade_legacy_broadcast(call);
  move_attributes_to_inputs(call);
  const Rewrite* rewrite = find_rewrite(call.node.op);
  return rewrite != nullptr ? rewrite->apply(call) : call.emit();
}

}  // namespace vtakit::importer
