// ONNX Runtime's own attention operators, as plain nodes.
#include <algorithm>
#include <cmath>
#include <functional>

#include "compiler/frontend/source/attention.h"
#include "compiler/frontend/source/idioms.h"

namespace vtakit::importer {
namespace {

// The keys that a mask keeps. It flags each key, or each pair of query and key; or it lists where each
// sample's keys end, and then perhaps where they start.
ValueId kept_keys(Builder& build, ValueId given, ValueId keys) {
  const ValueId mask = cast_to(build, given, DType::kInt64);
  const TensorType type = build.type(mask);
  require(type.rank() >= 1 && type.rank() <= 3, "its mask has {} axes, and must have 1 to 3", type.rank());
  if (type.rank() > 1) {
    const ValueId flags = build.add("Unsqueeze", {mask, build.ints(type.rank() == 2 ? Ints{1, 2} : Ints{1})});
    return build.add("Greater", {flags, build.scalar(DType::kInt64, 0)});
  }
  const ValueId positions = positions_along(build, keys, 2);
  const int64_t samples = build.type(keys).shape[0];
  const ValueId bounds = reshaped(build, mask, {-1, 1, 1, 1});
  if (type.shape[0] == samples || type.shape[0] == kDynamic) return build.add("Less", {positions, bounds});
  require(type.shape[0] == 2 * samples, "its mask has {} entries, and must have one or two for each sample",
          type.shape[0]);
  const ValueIds ends_and_starts = build.add({.op = "Split", .inputs = {bounds}}, 2);
  return build.add("And", {build.add("Less", {positions, ends_and_starts[0]}),
                           build.add("GreaterOrEqual", {positions, ends_and_starts[1]})});
}

// What the operators share, once they have their heads. `attention` holds the fresh keys and values, and
// comes back with all of them.
ValueId attend_with_masks(const Call& call, Attention& attention, ValueId mask, ValueId past_keys,
                          ValueId past_values) {
  Builder& build = call.build;
  const Attributes& attributes = call.node.attributes;
  require(!attributes.flag("do_rotary") && !attributes.flag("past_present_share_buffer"),
          "'do_rotary' and 'past_present_share_buffer' are not supported: export the model without them");
  const DType given = build.type(attention.queries).dtype;
  const DType type = working_type(given);
  attention.keys = after_past(build, past_keys, attention.keys);
  attention.values = after_past(build, past_values, attention.values);
  attention.scale = attributes.real("scale", 0);
  attention.bias = cast_to(build, attention.bias, type);
  const auto hide_all_but = [&](ValueId visible, double hidden) {
    attention.bias = plus(build, attention.bias, mask_as_bias(build, visible, type, hidden));
  };
  if (mask != kNoValue)
    hide_all_but(kept_keys(build, mask, attention.keys), attributes.real("mask_filter_value", -10000));
  if (attributes.flag("unidirectional")) {
    const ValueId earlier = past_keys == kNoValue ? kNoValue : axis_size(build, past_keys, 2);
    const ValueId distances = key_distances(build, attention.queries, attention.keys, earlier);
    hide_all_but(build.add("LessOrEqual", {distances, build.ints({0})}), -INFINITY);
  }
  return merge_heads(build, cast_to(build, attend(call, attention).output, given));
}

// Attention and QAttention, whose weights and bias hold the three projections side by side. `weights` gives
// a range of their columns.
ValueIds self_attention(const Call& call, ValueId x, const std::function<ValueId(int64_t, int64_t)>& weights,
                        ValueId mask, ValueId past, ValueId bias) {
  Builder& build = call.build;
  const TensorType merged = call.type(1);
  require(merged.rank() == 2 && merged.is_static(), "its weights are {}, and must be a matrix",
          to_string(merged));
  const Ints widths = call.node.attributes.ints("qkv_hidden_sizes", Ints(3, merged.shape[1] / 3));
  const auto fits = [&](int64_t width) { return width > 0 && width < merged.shape[1]; };
  require(widths.size() == 3 && std::ranges::all_of(widths, fits) &&
              widths[0] + widths[1] + widths[2] == merged.shape[1],
          "its {} columns of weights do not divide into queries, keys and values", merged.shape[1]);
  ValueIds heads;
  int64_t first = 0;
  for (const char* part : {"/query", "/key", "/value"}) {
    build.named(call.node.name + part);
    const int64_t end = first + widths[heads.size()];
    const ValueId product = build.add("MatMul", {x, weights(first, end)});
    const ValueId offsets = call.has(2) ? sliced(build, call.input(2), 0, first, end) : kNoValue;
    heads.push_back(
        split_heads(build, plus(build, product, offsets), call.node.attributes.integer("num_heads")));
    first = end;
  }
  build.named(call.node.name);
  const auto past_part = [&](int64_t index) {
    return past == kNoValue ? past : element(build, past, 0, index);
  };
  Attention attention{.queries = heads[0], .keys = heads[1], .values = heads[2], .bias = bias};
  const ValueId past_keys = past_part(0);
  const ValueId y = attend_with_masks(call, attention, mask, past_keys, past_part(1));
  if (call.output_count == 1) return {y};
  const auto stacked = [&](ValueId part) { return build.add("Unsqueeze", {part, build.ints({0})}); };
  return {y, build.add("Concat", {stacked(attention.keys), stacked(attention.values)}, {{"axis", 0}})};
}

ValueIds float_self_attention(Call& call) {
  call.accept(6,
              "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes "
              "rotary_embedding_dim scale unidirectional");
  const auto weights = [&](int64_t first, int64_t end) {
    return sliced(call.build, call.input(1), 1, first, end);
  };
  return self_attention(call, call.input(0), weights, call.node.input(3), call.node.input(4),
                        call.node.input(5));
}

ValueIds quantised_self_attention(Call& call) {
  call.accept(9, "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional");
  const auto weights = [&](int64_t first, int64_t end) {
    const auto columns = [&](int position) {
      const bool is_shared =
          !call.has(position) || call.type(position).rank() == 0 || call.type(position).shape == Shape{1};
      return is_shared ? call.node.input(position) : sliced(call.build, call.input(position), -1, first, end);
    };
    return call.add("DequantizeLinear", {columns(1), columns(4), columns(7)}, {{"axis", 1}});
  };
  const ValueId x = call.add("DequantizeLinear", {call.input(0), call.input(3), call.node.input(6)});
  return self_attention(call, x, weights, call.node.input(5), call.node.input(8), kNoValue);
}

ValueIds multi_head_attention(Call& call) {
  call.accept(8, "mask_filter_value num_heads scale unidirectional");
  Builder& build = call.build;
  ValueIds heads;
  int64_t first = 0;  // In the bias.
  for (int part = 0; part < 3; ++part) {
    // A part that is left out is packed with an earlier one: batch x token x head x part x feature.
    const int position = call.has(part) ? part : call.has(1) ? 1 : 0;
    ValueId x = call.input(position);
    if (call.type(position).rank() == 5)
      x = reshaped(build, element(build, x, 3, part - position), {0, 0, -1});
    // Keys and values that come by head are projected already, bias included.
    if (part > 0 && build.type(x).rank() == 4) {
      heads.push_back(x);
      continue;
    }
    require(build.type(x).rank() == 3, "input {} is {}, and must be batch x token x feature", position,
            to_string(build.type(x)));
    const int64_t end = first + build.type(x).shape[2];
    if (call.has(3)) x = plus(build, x, sliced(build, call.input(3), 0, first, end));
    heads.push_back(split_heads(build, x, call.node.attributes.integer("num_heads")));
    first = end;
  }
  Attention attention{.queries = heads[0], .keys = heads[1], .values = heads[2], .bias = call.node.input(5)};
  const ValueId y =
      attend_with_masks(call, attention, call.node.input(4), call.node.input(6), call.node.input(7));
  return {y, attention.keys, attention.values};
}

ValueIds contributed_rotary_embedding(Call& call) {
  call.accept(4, "interleaved is_packed_batching num_heads rotary_embedding_dim scale");
  Builder& build = call.build;
  Attributes attributes = call.node.attributes;
  require(attributes.real("scale", 1) == 1 && !attributes.flag("is_packed_batching"),
          "'scale' and 'is_packed_batching' are not supported");
  attributes.erase("scale");
  attributes.erase("is_packed_batching");
  const TensorType x = call.type(0);
  const Shape angles = call.type(2).shape;
  require(x.rank() >= 3 && angles.size() == 2 && angles[1] > 0,
          "it needs an input of 3 or 4 axes, and tables of position x angle");
  if (x.rank() == 3 && attributes.integer("num_heads", 0) == 0)
    attributes.set({"num_heads", x.shape[2] / (2 * angles[1])});
  // A single number is the position of the first token.
  ValueId positions = call.input(1);
  if (call.type(1).rank() < 2)
    positions = reshaped(build, plus(build, positions, positions_along(build, call.input(0), -2)), {1, -1});
  return {build.add("RotaryEmbedding", {call.input(0), call.input(2), call.input(3), positions}, attributes)};
}

constexpr Rewrite kOrtAttention[] = {
    {"com.microsoft.Attention", float_self_attention, "three MatMuls, and the nodes of Attention"},
    {"com.microsoft.MultiHeadAttention", multi_head_attention, "the nodes of Attention"},
    {"com.microsoft.QAttention", quantised_self_attention,
     "DequantizeLinear, three MatMuls, and the nodes of Attention"},
    {"com.microsoft.RotaryEmbedding", contributed_rotary_embedding, "RotaryEmbedding"},
};

}  // namespace

std::span<const Rewrite> ort_attention_rewrites() { return kOrtAttention; }

}  // namespace vtakit::importer
