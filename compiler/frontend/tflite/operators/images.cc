// Operators that pool, resize, pad and tile images.
#include <algorithm>
#include <numeric>

#include "compiler/frontend/tflite/operators/windows.h"
#include "compiler/frontend/tflite/translation.h"

namespace vtakit::tflite {
namespace {

Name pooled(Call& call, const Name& x) {
  Attributes attributes = sliding_window(call);
  attributes.set({"kernel_shape", spatial_option(call, "filter")});
  return call.add(call.onnx_op(), {x}, attributes);
}

void pool(Call& call) { call.give(pooled(call, call.real(0, kChannelsFirst)), kChannelsFirst); }

void root_mean_square_pool(Call& call) {
  const Name x = call.real(0, kChannelsFirst);
  call.give(call.add("Sqrt", {pooled(call, call.add("Mul", {x, x}))}), kChannelsFirst);
}

void local_response_normalization(Call& call) {
  const int64_t size = 2 * call.option("radius") + 1;
  const Attributes attributes{{"alpha", call.real_option("alpha") * static_cast<double>(size)},
                              {"beta", call.real_option("beta")},
                              {"bias", call.real_option("bias")},
                              {"size", size}};
  call.give(call.add("LRN", {call.real(0, kChannelsFirst)}, attributes), kChannelsFirst);
}

void resize(Call& call) {
  const std::string coordinates = call.option("align_corners") != 0 ? "align_corners"
                                  : call.option("half_pixel") != 0  ? "half_pixel"
                                                                    : "asymmetric";
  const Attributes attributes{{"axes", Ints{2, 3}},
                              {"coordinate_transformation_mode", coordinates},
                              {"mode", call.onnx_op()},
                              {"nearest_mode", coordinates == "asymmetric" ? "floor" : "round_prefer_ceil"}};
  const std::optional<Ints> fixed = call.value(1).constant() ? std::nullopt : fixed_image_size(call);
  const Name size = fixed ? call.ints(*fixed) : call.reshape(call.indices(1), {2});
  call.give(call.add("Resize", {call.real(0, kChannelsFirst), "", "", size}, attributes), kChannelsFirst);
}

void rearrange_blocks(Call& call) {
  const Name x = call.stored(0, kChannelsFirst);
  call.give_stored(call.add(call.onnx_op(), {x}, {{"blocksize", call.option("block")}}), kChannelsFirst);
}

// Padding around height and width is done with the channels first, where a convolution can absorb it.
Order padding_order(Call& call) {
  if (!call.value(1).constant()) return call.common_order(1);
  const Ints pairs = call.constant_ints(1);
  const bool is_spatial =
      pairs.size() == 8 && pairs[0] == 0 && pairs[1] == 0 && pairs[6] == 0 && pairs[7] == 0;
  return is_spatial ? kChannelsFirst : call.common_order(1);
}

// From a pair for each of the file's axes, to all that go before and then all that go after.
Name pads_from_pairs(Call& call, Name pairs, const Order& order) {
  if (!order.empty()) pairs = call.add("Gather", {pairs, call.ints(order)});
  return call.reshape(call.transpose(pairs, {1, 0}), {-1});
}

void pad(Call& call) {
  const Order order = padding_order(call);
  const Name filler = call.has(2) ? call.reshape(call.real(2), {}) : Name();
  call.give(call.add("Pad", {call.real(0, order), pads_from_pairs(call, call.indices(1), order), filler}),
            order);
}

void mirror_pad(Call& call) {
  const Order order = padding_order(call);
  Name x = call.real(0, order);
  if (call.option("symmetric") == 0)
    return call.give(
        call.add("Pad", {x, pads_from_pairs(call, call.indices(1), order)}, {{"mode", "reflect"}}), order);
  const Ints pairs = call.constant_ints(1);
  for (int64_t k = 0; 2 * k + 1 < std::ssize(pairs); ++k) {
    const int64_t axis = axis_within(order, k);
    Texts parts{x};
    if (pairs[2 * k] > 0) parts.insert(parts.begin(), call.slice(x, axis, pairs[2 * k] - 1, INT64_MIN, -1));
    if (pairs[2 * k + 1] > 0) parts.push_back(call.slice(x, axis, -1, -1 - pairs[2 * k + 1], -1));
    x = call.concat(parts, axis);
  }
  call.give(x, order);
}

// Puts `sizes` in the place of the axes from `begin` up to `end`.
Name regroup(Call& call, const Name& x, int64_t begin, int64_t end, const Ints& sizes) {
  return call.add("Reshape",
                  {x, call.concat({call.sizes(x, 0, begin), call.ints(sizes), call.sizes(x, end)}, 0)});
}

Name move_axis(Call& call, const Name& x, int64_t rank, int64_t from, int64_t to) {
  Ints order(rank);
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return call.transpose(x, order);
}

// One size for each axis after the first.
Ints block_sizes(Call& call) {
  Ints blocks = call.constant_ints(1);
  require(!blocks.empty() && std::ssize(blocks) < call.rank(0) && std::ranges::min(blocks) > 0,
          "it has blocks of {} for a tensor of {}", format_shape(blocks), format_shape(call.info(0).shape));
  return blocks;
}

Name pad_after_batch(Call& call, const Name& x, const Name& pairs, int64_t axes) {
  Ints numbers(axes);
  std::iota(numbers.begin(), numbers.end(), 1);
  return call.add("Pad", {x, pads_from_pairs(call, pairs, {}), "", call.ints(numbers)});
}

void space_to_batch(Call& call) {
  const Ints blocks = block_sizes(call);
  Name x = pad_after_batch(call, call.real(0), call.indices(2), std::ssize(blocks));
  for (int64_t axis = std::ssize(blocks); axis > 0; --axis) {
    x = regroup(call, x, axis, axis + 1, {-1, blocks[axis - 1]});
    x = regroup(call, move_axis(call, x, call.rank(0) + 1, axis + 1, 0), 0, 2, {-1});
  }
  call.give(x);
}

void batch_to_space(Call& call) {
  const Ints blocks = block_sizes(call);
  Name x = call.stored(0);
  for (int64_t axis = 1; axis <= std::ssize(blocks); ++axis) {
    x = regroup(call, x, 0, 1, {blocks[axis - 1], -1});
    x = regroup(call, move_axis(call, x, call.rank(0) + 1, 0, axis + 1), axis, axis + 2, {-1});
  }
  call.give_stored(pad_after_batch(call, x, call.add("Neg", {call.indices(2)}), std::ssize(blocks)));
}

constexpr Translation kImages[] = {
    {"AVERAGE_POOL_2D", pool, "AveragePool"},
    {"BATCH_TO_SPACE_ND", batch_to_space},
    {"DEPTH_TO_SPACE", rearrange_blocks, "DepthToSpace"},
    {"L2_POOL_2D", root_mean_square_pool, "AveragePool"},
    {"LOCAL_RESPONSE_NORMALIZATION", local_response_normalization},
    {"MAX_POOL_2D", pool, "MaxPool"},
    {"MIRROR_PAD", mirror_pad},
    {"PAD", pad},
    {"PADV2", pad},
    {"RESIZE_BILINEAR", resize, "linear"},
    {"RESIZE_NEAREST_NEIGHBOR", resize, "nearest"},
    {"SPACE_TO_BATCH_ND", space_to_batch},
    {"SPACE_TO_DEPTH", rearrange_blocks, "SpaceToDepth"},
};

}  // namespace

Translations image_translations() { return kImages; }

}  // namespace vtakit::tflite
