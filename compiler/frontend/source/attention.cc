#include "compiler/frontend/source/attention.h"

#include <algorithm>
#include <cmath>

#include "compiler/frontend/source/idioms.h"

namespace vtakit::importer {
namespace {

// The inputs of ONNX's Attention.
enum AttentionInput : uint8_t { kQueries, kKeys, kValues, kMask, kPastKeys, kPastValues, kValidKeys };

// A head's features, and the number of heads, decide the nodes that are written.
Shape shape_by_head(const Builder& build, ValueId x, std::string_view what) {
  const TensorType type = build.type(x);
  require(is_float(type.dtype) && type.rank() == 4 && type.shape[1] > 0 && type.shape[3] != kDynamic,
          "its {} are {}, and must be floats of batch x head x token x feature, with a fixed number of heads "
          "and features",
          what, to_string(type));
  return type.shape;
}

bool may_be_equal(int64_t a, int64_t b) { return a == b || a == kDynamic || b == kDynamic; }

// A mask that is shorter than the keys hides the rest.
ValueId given_bias(const Call& call, ValueId keys, DType type) {
  if (!call.has(kMask)) return kNoValue;
  Builder& build = call.build;
  const TensorType mask = call.type(kMask);
  require(mask.rank() >= 1 && mask.rank() <= 4, "its mask has {} axes, and must have 1 to 4", mask.rank());
  const ValueId bias = mask.dtype == DType::kBool ? mask_as_bias(build, call.input(kMask), type, -INFINITY)
                                                  : cast_to(build, call.input(kMask), type);
  const int64_t key_count = build.type(keys).shape[2];
  if (key_count != kDynamic && mask.shape.back() >= key_count) return bias;
  const ValueId missing = build.add("Sub", {axis_size(build, keys, 2), axis_size(build, bias, -1)});
  const ValueId pads = build.add("Mul", {build.ints({0, 1}), missing});
  return build.add("Pad", {bias, pads, build.scalar(type, -INFINITY), build.ints({mask.rank() - 1})});
}

// What causality, the windows and the count of valid keys hide.
ValueId positional_bias(const Call& call, ValueId queries, ValueId keys, DType type) {
  Builder& build = call.build;
  const Attributes& attributes = call.node.attributes;
  ValueId visible = kNoValue;
  const auto demand = [&](const std::string& comparison, ValueId a, ValueId b) {
    const ValueId holds = build.add(comparison, {a, b});
    visible = visible == kNoValue ? holds : build.add("And", {visible, holds});
  };
  ValueId earlier = call.has(kPastKeys) ? axis_size(build, call.input(kPastKeys), 2) : kNoValue;
  if (call.has(kValidKeys)) {
    const ValueId valid =
        reshaped(build, cast_to(build, call.input(kValidKeys), DType::kInt64), {-1, 1, 1, 1});
    demand("Less", positions_along(build, keys, 2), valid);
    if (earlier == kNoValue) earlier = build.add("Sub", {valid, axis_size(build, queries, 2)});
  }
  const int64_t behind = attributes.integer("left_window_size", -1);
  const int64_t ahead = attributes.flag("is_causal") ? 0 : attributes.integer("right_window_size", -1);
  if (behind >= 0 || ahead >= 0) {
    const ValueId distances = key_distances(build, queries, keys, earlier);
    if (behind >= 0) demand("GreaterOrEqual", distances, build.ints({-behind}));
    if (ahead >= 0) demand("LessOrEqual", distances, build.ints({ahead}));
  }
  return visible == kNoValue ? kNoValue : mask_as_bias(build, visible, type, -INFINITY);
}

}  // namespace

ValueId split_heads(Builder& build, ValueId x, int64_t heads) {
  const TensorType type = build.type(x);
  require(type.rank() == 3 && heads > 0 && type.shape[2] > 0 && type.shape[2] % heads == 0,
          "{} does not divide into {} heads of batch x token x feature", to_string(type), heads);
  return transposed(build, reshaped(build, x, {0, 0, heads, type.shape[2] / heads}), {0, 2, 1, 3});
}

ValueId merge_heads(Builder& build, ValueId x) {
  const Shape shape = build.type(x).shape;
  return reshaped(build, transposed(build, x, {0, 2, 1, 3}), {0, 0, shape[1] * shape[3]});
}

ValueId after_past(Builder& build, ValueId past, ValueId fresh) {
  return past == kNoValue ? fresh : build.add("Concat", {past, fresh}, {{"axis", 2}});
}

ValueId key_distances(Builder& build, ValueId queries, ValueId keys, ValueId earlier) {
  const ValueId rows = build.add("Unsqueeze", {positions_along(build, queries, 2), build.ints({1})});
  return build.add("Sub", {positions_along(build, keys, 2), plus(build, rows, earlier)});
}

ValueId mask_as_bias(Builder& build, ValueId visible, DType type, double hidden) {
  return build.add("Where", {visible, build.scalar(type, 0), build.scalar(type, hidden)});
}

Attended attend(const Call& call, const Attention& attention) {
  Builder& build = call.build;
  const Shape q = shape_by_head(build, attention.queries, "queries");
  const Shape k = shape_by_head(build, attention.keys, "keys");
  const Shape v = shape_by_head(build, attention.values, "values");
  require(may_be_equal(k[0], q[0]) && q[1] % k[1] == 0 && k[3] == q[3],
          "keys of shape {} do not fit queries of shape {}", format_shape(k), format_shape(q));
  require(may_be_equal(v[0], k[0]) && v[1] == k[1] && may_be_equal(v[2], k[2]),
          "values of shape {} do not fit keys of shape {}", format_shape(v), format_shape(k));
  const DType type = working_type(build.type(attention.queries).dtype);
  const auto layer = [&](std::string_view part) { build.named(fmt::format("{}/{}", call.node.name, part)); };
  // Heads that share their keys are stacked as more rows of one product, so the keys are never copied.
  const auto product = [&](ValueId rows, ValueId shared) {
    if (q[1] == k[1]) return build.add("MatMul", {rows, shared});
    const ValueId stacked = build.add("MatMul", {reshaped(build, rows, {0, k[1], -1, 0}), shared});
    return reshaped(build, stacked, {0, q[1], -1, 0});
  };

  Attended stages{};
  layer("scores");
  const ValueId columns = transposed(build, cast_to(build, attention.keys, type), {0, 1, 3, 2});
  stages.scores = times(build, product(cast_to(build, attention.queries, type), columns),
                        attention.scale != 0 ? attention.scale : 1 / std::sqrt(static_cast<double>(q[3])));
  const double cap = attention.soft_cap;
  stages.capped =
      cap > 0 ? times(build, build.add("Tanh", {times(build, stages.scores, 1 / cap)}), cap) : stages.scores;

  layer("softmax");
  const ValueId biased = plus(build, stages.capped, attention.bias);
  const Shape scores = build.type(stages.scores).shape;
  require(std::ranges::equal(build.type(biased).shape, scores, may_be_equal),
          "with its mask, scores of shape {} would grow to {}", format_shape(scores),
          format_shape(build.type(biased).shape));
  stages.weights = build.add("Softmax", {biased}, {{"axis", -1}});

  layer("mix");
  stages.output = product(stages.weights, cast_to(build, attention.values, type));
  build.named(call.node.name);
  return stages;
}

ValueIds standard_attention(Call& call) {
  call.accept(7,
              "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size "
              "scale softcap softmax_precision");
  Builder& build = call.build;
  const Attributes& attributes = call.node.attributes;
  const TensorType given = call.type(kQueries);
  const auto by_head = [&](int position, std::string_view count) {
    const ValueId x = call.input(position);
    const ValueId heads = given.rank() == 4 ? x : split_heads(build, x, attributes.integer(count));
    shape_by_head(build, heads, "inputs");
    return heads;
  };
  Attention attention{
      .queries = by_head(kQueries, "q_num_heads"),
      .keys = after_past(build, call.node.input(kPastKeys), by_head(kKeys, "kv_num_heads")),
      .values = after_past(build, call.node.input(kPastValues), by_head(kValues, "kv_num_heads")),
      .scale = attributes.real("scale", 0),
      .soft_cap = attributes.real("softcap", 0)};
  const DType type = working_type(given.dtype);
  const ValueId from_mask = given_bias(call, attention.keys, type);
  const ValueId bias = plus(build, from_mask, positional_bias(call, attention.queries, attention.keys, type));
  attention.bias = bias;

  // A query that sees no key gives zeros, where Softmax would give NaN.
  ValueId sees = kNoValue;
  if (call.has(kMask) || call.has(kValidKeys) || attributes.integer("left_window_size", -1) >= 0) {
    const ValueId peak = build.add("ReduceMax", {bias, build.ints({-1})});
    const ValueId is_blind = build.add("Equal", {peak, build.scalar(type, -INFINITY)});
    attention.bias = build.add("Where", {is_blind, build.scalar(type, 0), bias});
    sees = cast_to(build, build.add("Not", {is_blind}), type);
  }
  const auto unless_blind = [&](ValueId x) { return sees == kNoValue ? x : build.add("Mul", {x, sees}); };

  const Attended stages = attend(call, attention);
  const ValueId output = cast_to(build, unless_blind(stages.output), given.dtype);
  ValueIds outputs{given.rank() == 4 ? output : merge_heads(build, output), attention.keys, attention.values};
  if (call.output_count <= 3) return outputs;
  const int64_t stage = attributes.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage <= 3, "'qk_matmul_output_mode' is {}, and must be from 0 to 3", stage);
  const ValueId shown = stage == 0   ? stages.scores
                        : stage == 1 ? stages.capped
                        : stage == 2 ? plus(build, stages.capped, bias)
                                     : unless_blind(stages.weights);
  outputs.push_back(cast_to(build, shown, given.dtype));
  return outputs;
}

}  // namespace vtakit::importer
