// Operators that combine the elements along some axes.
#include <algorithm>
#include <set>

#include "compiler/frontend/tflite/translation.h"

namespace vtakit::tflite {
namespace {

struct Reduced {
  Order order;  // In which to read the input.
  Ints axes;
  Order result_order;
};

Reduced plan_reduction(Call& call, bool keeps_axes) {
  std::set<int64_t> axes;
  for (const int64_t axis : call.constant_ints(1)) axes.insert(axis < 0 ? axis + call.rank(0) : axis);
  // Without the channels, or without height and width, the other axes are in the same order either way.
  const bool ends_in_order = axes.contains(3) || (axes.contains(1) && axes.contains(2));
  Reduced plan{keeps_axes || ends_in_order ? call.common_order(1) : Order{}};
  for (const int64_t axis : axes) plan.axes.push_back(axis_within(plan.order, axis));
  if (keeps_axes) plan.result_order = plan.order;
  return plan;
}

void reduce(Call& call) {
  const int64_t keeps_axes = call.option("keep_dims");
  const Attributes attributes{{"keepdims", keeps_axes}, {"noop_with_empty_axes", 1}};
  const auto reduced = [&](const Order& order, const Name& axes) {
    const Name x = call.real(0, order);
    if (call.real_type() != DType::kBool) return call.add(call.onnx_op(), {x, axes}, attributes);
    return call.cast(call.add(call.onnx_op(), {call.cast(x, DType::kInt32), axes}, attributes), DType::kBool);
  };
  if (!call.value(1).constant()) return call.give(reduced({}, call.reshape(call.indices(1), {-1})));
  const Reduced plan = plan_reduction(call, keeps_axes != 0);
  call.give(reduced(plan.order, call.ints(plan.axes)), plan.result_order);
}

void position_of_extreme(Call& call) {
  const Reduced plan = plan_reduction(call, false);
  require(plan.axes.size() == 1, "it has {} axes, not 1", plan.axes.size());
  const Name positions =
      call.add(call.onnx_op(), {call.stored(0, plan.order)}, {{"axis", plan.axes[0]}, {"keepdims", 0}});
  call.give_stored(call.cast(positions, call.result().dtype));
}

void softmax(Call& call) {
  const Order order = call.common_order(1);
  Name x = call.real(0, order);
  const double beta = call.onnx_op() == "Softmax" ? call.real_option("beta") : 1;
  if (beta != 1) x = call.add("Mul", {x, call.scalar(beta, call.real_type())});
  call.give(call.add(call.onnx_op(), {x}, {{"axis", axis_within(order, -1)}}), order);
}

void l2_normalization(Call& call) {
  constexpr double kLeastNorm = 1e-6;
  const Order order = call.common_order(1);
  const Name x = call.real(0, order);
  const Name norm = call.add("ReduceL2", {x, call.ints({axis_within(order, -1)})});
  call.give(call.add("Div", {x, call.add("Max", {norm, call.scalar(kLeastNorm)})}), order);
}

void cumulative_sum(Call& call) {
  call.give(call.add("CumSum", {call.real(0), call.reshape(call.indices(1), {})},
                     {{"exclusive", call.option("exclusive")}, {"reverse", call.option("reverse")}}));
}

void top_k(Call& call) {
  const Texts best =
      call.add({.op = "TopK", .inputs = {call.stored(0), call.reshape(call.indices(1), {1})}}, 2);
  call.give_stored(best[0]);
  call.give_stored(call.cast(best[1], call.result(1).dtype), {}, 1);
}

// A complex tensor has one more axis, for its two parts.
Name complex_parts(Call& call) {
  require(call.info(0).is_complex, "its input is not complex");
  return call.value(0).stored(call);
}

void real_fourier_transform(Call& call) {
  const Ints lengths = call.constant_ints(1);
  require(lengths.size() == 2, "it has {} lengths, not 2", lengths.size());
  const Name signal = call.unsqueeze(call.real(0), -1);
  const Name rows = call.add("DFT", {signal, call.integer(lengths[1]), call.integer(-2)}, {{"onesided", 1}});
  call.give_stored(lengths[0] == 1 ? call.slice(rows, -3, 0, 1)
                                   : call.add("DFT", {rows, call.integer(lengths[0]), call.integer(-3)}));
}

void magnitude(Call& call) {
  call.give(call.add("ReduceL2", {complex_parts(call), call.ints({-1})}, {{"keepdims", 0}}));
}

template <int Part>
void complex_part(Call& call) {
  call.give(call.pick(complex_parts(call), -1, Part));
}

constexpr Translation kReductions[] = {
    {"ARG_MAX", position_of_extreme, "ArgMax"},
    {"ARG_MIN", position_of_extreme, "ArgMin"},
    {"COMPLEX_ABS", magnitude},
    {"CUMSUM", cumulative_sum},
    {"IMAG", complex_part<1>},
    {"L2_NORMALIZATION", l2_normalization},
    {"LOG_SOFTMAX", softmax, "LogSoftmax"},
    {"MEAN", reduce, "ReduceMean"},
    {"REAL", complex_part<0>},
    {"REDUCE_ALL", reduce, "ReduceMin"},
    {"REDUCE_ANY", reduce, "ReduceMax"},
    {"REDUCE_MAX", reduce, "ReduceMax"},
    {"REDUCE_MIN", reduce, "ReduceMin"},
    {"REDUCE_PROD", reduce, "ReduceProd"},
    {"RFFT2D", real_fourier_transform},
    {"SOFTMAX", softmax, "Softmax"},
    {"SUM", reduce, "ReduceSum"},
    {"TOPK_V2", top_k},
};

}  // namespace

Translations reduction_translations() { return kReductions; }

}  // namespace vtakit::tflite
