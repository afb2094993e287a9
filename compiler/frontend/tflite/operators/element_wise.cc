// Operators that work element by element, in whichever order their inputs have.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "compiler/frontend/tflite/constants.h"
#include "compiler/frontend/tflite/translation.h"

namespace vtakit::tflite {
namespace {

template <Name (*Formula)(Call&, const Name&)>
void unary(Call& call) {
  const Order order = call.common_order(1);
  call.give(Formula(call, call.real(0, order)), order);
}

template <Name (*Formula)(Call&, const Name&, const Name&)>
void binary(Call& call) {
  const Order order = call.common_order(2);
  const Name x = call.real(0, order);
  call.give(Formula(call, x, call.real(1, order)), order);
}

// For operators that ONNX has as they are.
void same(Call& call) {
  const Order order = call.common_order(call.operation().inputs.size());
  Texts operands;
  while (call.has(operands.size())) operands.push_back(call.real(operands.size(), order));
  call.give(call.add(call.onnx_op(), operands), order);
}

template <int Low, int High>
Name bounded(Call& call, const Name& x) {
  return call.clip(x, Low, High);
}

Name leaky_relu(Call& call, const Name& x) {
  return call.add("LeakyRelu", {x}, {{"alpha", call.real_option("alpha")}});
}

Name gelu(Call& call, const Name& x) {
  return call.add("Gelu", {x}, {{"approximate", call.option("approximate") != 0 ? "tanh" : "none"}});
}

Name reciprocal_root(Call& call, const Name& x) { return call.add("Reciprocal", {call.add("Sqrt", {x})}); }

Name square(Call& call, const Name& x) { return call.add("Mul", {x, x}); }

Name zeros_like(Call& call, const Name& x) {
  return call.add("Expand", {call.scalar(0, call.real_type()), call.sizes(x, 0)});
}

// The range moves so that zero lies on the grid.
Name fake_quant(Call& call, const Name& x) {
  const int64_t bits = call.option("bits");
  const double min = call.real_option("min");
  const double range = call.real_option("max") - min;
  require(bits >= 2 && bits <= 16 && range > 0, "it has {} bits for a range of {}", bits, range);
  const auto steps = static_cast<double>((1 << bits) - (call.option("narrow_range") != 0 ? 2 : 1));
  const double scale = range / steps;
  const double zero = std::clamp(std::round(-min / scale), 0.0, steps);
  const Name levels = call.add("Round", {call.add("Div", {x, call.scalar(scale)})});
  return call.add("Mul", {call.clip(levels, -zero, steps - zero), call.scalar(scale)});
}

Name not_equal(Call& call, const Name& x, const Name& y) {
  return call.add("Not", {call.add("Equal", {x, y})});
}

Name squared_difference(Call& call, const Name& x, const Name& y) {
  return square(call, call.add("Sub", {x, y}));
}

Name floor_quotient(Call& call, const Name& x, const Name& y) {
  if (is_float(call.real_type())) return call.add("Floor", {call.add("Div", {x, y})});
  return call.add("Div", {call.add("Sub", {x, call.add("Mod", {x, y})}), y});
}

// It has the sign of the divisor, where that of ONNX's floats has the dividend's.
Name floor_remainder(Call& call, const Name& x, const Name& y) {
  if (!is_float(call.real_type())) return call.add("Mod", {x, y});
  const Name rest = call.add("Mod", {x, y}, {{"fmod", 1}});
  const Name signs = call.add("Mul", {call.add("Sign", {rest}), y});
  const Name is_opposed = call.add("Less", {signs, call.scalar(0, call.real_type())});
  return call.add("Where", {is_opposed, call.add("Add", {rest, y}), rest});
}

Name angle(Call& call, const Name& y, const Name& x) {
  const auto number = [&](double value) { return call.scalar(value, call.real_type()); };
  const Name zero = number(0);
  const Name slope = call.add("Where", {call.add("Equal", {y, zero}), zero, call.add("Div", {y, x})});
  const Name half_turn =
      call.add("Where", {call.add("Less", {y, zero}), number(-std::numbers::pi), number(std::numbers::pi)});
  return call.add(
      "Add", {call.add("Atan", {slope}), call.add("Where", {call.add("Less", {x, zero}), half_turn, zero})});
}

// A list of conditions chooses whole rows.
void select_rows(Call& call) {
  if (call.rank(0) != 1 || call.rank(1) <= 1) return same(call);
  Ints shape(call.rank(1), 1);
  shape[0] = -1;
  call.give(call.add("Where", {call.reshape(call.stored(0), shape), call.real(1), call.real(2)}));
}

void cast_elements(Call& call) {
  const Order order = call.common_order(1);
  require(!call.result().is_complex, "its result is complex, which is not supported");
  call.give_stored(call.cast(call.stored(0, order), call.result().dtype), order);
}

void quantize_elements(Call& call) {
  const Order order = call.common_order(1);
  const TensorInfo& from = call.info(0);
  const TensorInfo& to = call.result();
  require(to.grid.has_value(), "its result has no scale");
  Grid grid = *to.grid;
  grid.axis = axis_within(order, grid.axis);
  const Name real =
      from.grid ? call.value(0).dequantized(call, *from.grid, from.dtype, order) : call.stored(0, order);
  call.give_stored(call.quantize(real, grid, to.dtype), order);
}

// This is also how a float model holds weights of float16 or int8.
void dequantize_elements(Call& call) {
  const TensorInfo& from = call.info(0);
  const std::optional<Tensor>& constant = call.value(0).constant();
  const bool is_static = call.context().is_statically_quantised;
  if (constant && !(from.grid && is_static)) {
    call.budget().spend(constant->count() * size_of(DType::kFloat32));
    return call.give_value(Value(dequantised(*constant, from.grid)));
  }
  const Order order = call.common_order(1);
  if (from.grid && (is_static || from.grid->scales.size() > 1))
    return call.give_stored(call.value(0).dequantized(call, *from.grid, from.dtype, order), order);
  Name real = call.cast(call.stored(0, order), DType::kFloat32);
  if (from.grid) {
    // An input, or rows of a table. With plain arithmetic the model stays a float one, to be quantised.
    const Name steps = call.add("Sub", {real, call.scalar(static_cast<double>(from.grid->zero_points[0]))});
    real = call.add("Mul", {steps, call.scalar(from.grid->scales[0])});
  }
  call.give_stored(real, order);
}

// Sparse constants are made dense as they are read.
void densify(Call& call) { call.give_value(call.value(0).shared()); }

constexpr Translation kElementWise[] = {
    {"ABS", same, "Abs"},
    {"ADD", same, "Add"},
    {"ADD_N", same, "Sum"},
    {"ATAN2", binary<angle>},
    {"BITWISE_XOR", same, "BitwiseXor"},
    {"CAST", cast_elements},
    {"CEIL", same, "Ceil"},
    {"COS", same, "Cos"},
    {"DENSIFY", densify},
    {"DEQUANTIZE", dequantize_elements},
    {"DIV", same, "Div"},
    {"ELU", same, "Elu"},
    {"EQUAL", same, "Equal"},
    {"EXP", same, "Exp"},
    {"FAKE_QUANT", unary<fake_quant>},
    {"FLOOR", same, "Floor"},
    {"FLOOR_DIV", binary<floor_quotient>},
    {"FLOOR_MOD", binary<floor_remainder>},
    {"GELU", unary<gelu>},
    {"GREATER", same, "Greater"},
    {"GREATER_EQUAL", same, "GreaterOrEqual"},
    {"HARD_SWISH", same, "HardSwish"},
    {"LEAKY_RELU", unary<leaky_relu>},
    {"LESS", same, "Less"},
    {"LESS_EQUAL", same, "LessOrEqual"},
    {"LOG", same, "Log"},
    {"LOGICAL_AND", same, "And"},
    {"LOGICAL_NOT", same, "Not"},
    {"LOGICAL_OR", same, "Or"},
    {"LOGISTIC", same, "Sigmoid"},
    {"MAXIMUM", same, "Max"},
    {"MINIMUM", same, "Min"},
    {"MUL", same, "Mul"},
    {"NEG", same, "Neg"},
    {"NOT_EQUAL", binary<not_equal>},
    {"POW", same, "Pow"},
    {"PRELU", same, "PRelu"},
    {"QUANTIZE", quantize_elements},
    {"RELU", same, "Relu"},
    {"RELU6", unary<bounded<0, 6>>},
    {"RELU_0_TO_1", unary<bounded<0, 1>>},
    {"RELU_N1_TO_1", unary<bounded<-1, 1>>},
    {"ROUND", same, "Round"},
    {"RSQRT", unary<reciprocal_root>},
    {"SELECT", select_rows, "Where"},
    {"SELECT_V2", same, "Where"},
    {"SIGN", same, "Sign"},
    {"SIN", same, "Sin"},
    {"SQRT", same, "Sqrt"},
    {"SQUARE", unary<square>},
    {"SQUARED_DIFFERENCE", binary<squared_difference>},
    {"SUB", same, "Sub"},
    {"TANH", same, "Tanh"},
    {"ZEROS_LIKE", unary<zeros_like>},
};

}  // namespace

Translations element_wise_translations() { return kElementWise; }

}  // namespace vtakit::tflite
