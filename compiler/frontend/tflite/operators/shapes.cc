// Operators that reshape, join, split, repeat and make tensors.
#include <algorithm>

#include "compiler/frontend/tflite/translation.h"

namespace vtakit::tflite {
namespace {

Name wanted_shape(Call& call) {
  if (!call.has(1) || call.rank(1) != 1) {
    // The oldest converters wrote a scalar's shape as [0].
    const Ints shape = call.operation().options.ints("shape", {});
    return call.ints(shape == Ints{0} ? Ints{} : shape);
  }
  // What the converter inferred needs no arithmetic on sizes that are open.
  const Shape& inferred = call.result().signature;
  const bool is_enough = !inferred.empty() && std::ranges::count(inferred, kDynamic) <= 1;
  return is_enough && !call.value(1).constant() ? call.ints(inferred) : call.indices(1);
}

void reshape_tensor(Call& call) {
  Name shape = wanted_shape(call);
  if (call.info(0).is_complex) shape = call.concat({shape, call.ints({2})}, 0);
  call.give_stored(call.add("Reshape", {call.value(0).stored(call), shape}, {{"allowzero", 1}}));
}

void squeeze(Call& call) {
  Ints axes = call.operation().options.ints("axes", {});
  for (int64_t& axis : axes) axis += axis < 0 ? call.rank(0) : 0;
  call.give_stored(
      call.add("Squeeze", {call.value(0).stored(call), axes.empty() ? Name() : call.ints(axes)}));
}

void expand_dims(Call& call) {
  call.give_stored(call.add("Unsqueeze", {call.stored(0), call.reshape(call.indices(1), {1})}));
}

void transpose_tensor(Call& call) {
  Order order = call.constant_ints(1);
  for (int64_t& axis : order) axis += axis < 0 ? std::ssize(order) : 0;
  const Order held = call.common_order(1);
  // Models from PyTorch turn NCHW into NHWC for each convolution, and back. Neither need happen here.
  if (held.empty() && order == Order{0, 2, 3, 1}) return call.give_stored(call.stored(0), kChannelsFirst);
  for (int64_t& axis : order) axis = axis_within(held, axis);
  const Name x = call.stored(0, held);
  call.give_stored(order == Order{0, 1, 2, 3} ? x : call.transpose(x, order));
}

void concatenate(Call& call) {
  const Order order = call.common_order(call.operation().inputs.size());
  Texts parts;
  while (call.has(parts.size())) parts.push_back(call.real(parts.size(), order));
  call.give(call.concat(parts, axis_within(order, call.option("axis"))), order);
}

void pack(Call& call) {
  Texts parts;
  while (call.has(parts.size()))
    parts.push_back(call.unsqueeze(call.stored(parts.size()), call.option("axis")));
  call.give_stored(call.concat(parts, call.option("axis")));
}

void unpack_tensor(Call& call) {
  for (size_t k = 0; k < call.operation().outputs.size(); ++k)
    call.give_stored(call.pick(call.stored(0), call.option("axis"), static_cast<int64_t>(k)), {}, k);
}

int64_t split_axis(Call& call, size_t input, const Order& order) {
  const Ints axes = call.constant_ints(input);
  require(axes.size() == 1, "it has {} axes, not 1", axes.size());
  return axis_within(order, axes[0]);
}

void give_pieces(Call& call, Texts inputs, Attributes attributes, const Order& order) {
  const Texts pieces =
      call.add({.op = "Split", .inputs = std::move(inputs), .attributes = std::move(attributes)},
               call.operation().outputs.size());
  for (size_t k = 0; k < pieces.size(); ++k) call.give_stored(pieces[k], order, k);
}

void split_evenly(Call& call) {
  const Order order = call.value(1).order();
  give_pieces(call, {call.stored(1, order)},
              {{"axis", split_axis(call, 0, order)}, {"num_outputs", std::ssize(call.operation().outputs)}},
              order);
}

// A size of -1 takes what the others leave.
void split_by_sizes(Call& call) {
  const Order order = call.common_order(1);
  const Name x = call.stored(0, order);
  const int64_t axis = split_axis(call, 2, order);
  Name sizes = call.indices(1);
  if (!call.value(1).constant() || std::ranges::count(call.constant_ints(1), -1) > 0) {
    const Name others = call.add("Add", {call.add("ReduceSum", {sizes}), call.integer(1)});
    const Name rest = call.add("Sub", {call.pick(call.sizes(x, 0), 0, axis), others});
    sizes = call.add("Where", {call.add("Less", {sizes, call.integer(0)}), rest, sizes});
  }
  give_pieces(call, {x, sizes}, {{"axis", axis}}, order);
}

void repeat(Call& call) { call.give_stored(call.add(call.onnx_op(), {call.stored(0), call.indices(1)})); }

void fill(Call& call) { call.give_stored(call.add("Expand", {call.stored(1), call.indices(0)})); }

void range(Call& call) {
  const auto scalar = [&](size_t input) { return call.reshape(call.stored(input), {}); };
  call.give_stored(call.add("Range", {scalar(0), scalar(1), scalar(2)}));
}

void shape_of_tensor(Call& call) {
  const Order order = call.common_order(1);
  Name sizes = call.sizes(call.stored(0, order), 0);
  if (!order.empty()) sizes = call.add("Gather", {sizes, call.ints({0, 2, 3, 1})});
  call.give_stored(call.cast(sizes, call.result().dtype));
}

void rank_of_tensor(Call& call) {
  const Name sizes = call.sizes(call.stored(0, call.common_order(1)), 0);
  call.give_stored(call.cast(call.add("Size", {sizes}), call.result().dtype));
}

void broadcast_shapes(Call& call) {
  const Name both =
      call.add("Expand", {call.add("Expand", {call.scalar(0), call.indices(0)}), call.indices(1)});
  call.give_stored(call.cast(call.sizes(both, 0), call.result().dtype));
}

constexpr Translation kShapes[] = {
    {"BROADCAST_ARGS", broadcast_shapes},
    {"BROADCAST_TO", repeat, "Expand"},
    {"CONCATENATION", concatenate},
    {"EXPAND_DIMS", expand_dims},
    {"FILL", fill},
    {"PACK", pack},
    {"RANGE", range},
    {"RANK", rank_of_tensor},
    {"RESHAPE", reshape_tensor},
    {"SHAPE", shape_of_tensor},
    {"SPLIT", split_evenly},
    {"SPLIT_V", split_by_sizes},
    {"SQUEEZE", squeeze},
    {"TILE", repeat, "Tile"},
    {"TRANSPOSE", transpose_tensor},
    {"UNPACK", unpack_tensor},
};

}  // namespace

Translations shape_translations() { return kShapes; }

}  // namespace vtakit::tflite
