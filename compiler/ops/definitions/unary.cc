// Operators that map each element of one tensor.
#include "compiler/ops/definitions/unary.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace vtakit::ops {
namespace {

using kernel::Op;
using X = const Expr&;
using A = const Attributes&;

template <Op kOp>
Expr primitive(X x, A /*attributes*/) {
  return kernel::apply(kOp, {x});
}

Expr hard_sigmoid(X x, double alpha, double beta) { return clamp(x * alpha + beta, 0, 1); }

// In a form that overflows for no input.
Expr softplus(X x) { return max(x, 0) + log(1 + exp(-abs(x))); }

// Near zero, 1 + x and exp(x) lose most of x. The quotient of x and what is left of it makes up for that.
Expr log_of_one_plus(X x, A /*attributes*/) {
  const Expr sum = 1 + x;
  return select(sum == 1, x, select(abs(x) < 0.5, log(sum) * (x / (sum - 1)), log(sum)));
}

Expr exp_minus_one(X x, A /*attributes*/) {
  const Expr power = exp(x);
  return select(power == 1, x, select(abs(x) < 0.5, (power - 1) * (x / log(power)), power - 1));
}

Expr gelu(X x, A attributes) {
  if (choice(attributes, "approximate", {"none", "tanh"}) == "none") {
    return x * 0.5 * (1 + erf(x * std::sqrt(0.5)));
  }
  return x * 0.5 * (1 + tanh((x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)));
}

Expr selu(X x, A attributes) {
  const double alpha = attributes.real("alpha", 1.67326319217681884765625);
  return select(x > 0, x, (exp(x) - 1) * alpha) * attributes.real("gamma", 1.05070102214813232421875);
}

Expr celu(X x, A attributes) {
  const double alpha = attributes.real("alpha", 1);
  return max(x, 0) + min((exp(x / alpha) - 1) * alpha, 0);
}

Expr shrink(X x, A attributes) {
  const double bias = attributes.real("bias", 0);
  const double threshold = attributes.real("lambd", 0.5);
  return select(x < -threshold, x + bias, select(x > threshold, x - bias, 0));
}

Expr is_inf(X x, A attributes) {
  return (attributes.flag("detect_positive", true) && x == kernel::highest(x.dtype())) ||
         (attributes.flag("detect_negative", true) && x == kernel::lowest(x.dtype()));
}

// clang-format off
constexpr Unary kUnaries[] = {
    {"Abs", kNumbers, "", primitive<Op::kAbs>},
    {"Acos", kFloats, "", primitive<Op::kAcos>},
    {"Acosh", kFloats, "", primitive<Op::kAcosh>},
    {"Asin", kFloats, "", primitive<Op::kAsin>},
    {"Asinh", kFloats, "", primitive<Op::kAsinh>},
    {"Atan", kFloats, "", primitive<Op::kAtan>},
    {"Atanh", kFloats, "", primitive<Op::kAtanh>},
    {"BitwiseNot", kIntegers, "", [](X x, A) { return ~x; }},
    {"Ceil", kFloats, "", primitive<Op::kCeil>},
    {"Celu", kFloats, "alpha", celu},
    {"Cos", kFloats, "", primitive<Op::kCos>},
    {"Cosh", kFloats, "", primitive<Op::kCosh>},
    {"Elu", kFloats, "alpha", [](X x, A a) { return select(x < 0, (exp(x) - 1) * a.real("alpha", 1), x); }},
    {"Erf", kNumbers, "", [](X x, A) { return erf(x); }},
    {"Exp", kFloats, "", primitive<Op::kExp>},
    {"Expm1", kFloats, "", exp_minus_one},
    {"Floor", kFloats, "", primitive<Op::kFloor>},
    {"Gelu", kFloats, "approximate", gelu},
    {"HardSigmoid", kFloats, "alpha beta",
     [](X x, A a) { return hard_sigmoid(x, a.real("alpha", 0.2), a.real("beta", 0.5)); }},
    {"HardSwish", kFloats, "", [](X x, A) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); }},
    {"IsInf", kFloats, "detect_negative detect_positive", is_inf},
    {"IsNaN", kFloats, "", [](X x, A) { return is_nan(x); }},
    {"LeakyRelu", kFloats, "alpha", [](X x, A a) { return select(x < 0, x * a.real("alpha", 0.01), x); }},
    {"Log", kFloats, "", primitive<Op::kLog>},
    {"Log1p", kFloats, "", log_of_one_plus},
    {"Mish", kFloats, "", [](X x, A) { return x * tanh(softplus(x)); }},
    {"Neg", kNumbers, "", primitive<Op::kNeg>},
    {"Not", kBools, "", [](X x, A) { return !x; }},
    {"Reciprocal", kFloats, "", [](X x, A) { return 1 / x; }},
    {"Relu", kNumbers, "", [](X x, A) { return max(x, 0); }},
    {"Round", kFloats, "", primitive<Op::kRound>},
    {"Selu", kFloats, "alpha gamma", selu},
    {"Shrink", kNumbers, "bias lambd", shrink},
    {"Sigmoid", kFloats, "", [](X x, A) { return sigmoid(x); }},
    {"Sign", kNumbers, "", [](X x, A) { return select(x > 0, 1, select(x < 0, -1, x)); }},
    {"Sin", kFloats, "", primitive<Op::kSin>},
    {"Sinh", kFloats, "", primitive<Op::kSinh>},
    {"Softplus", kFloats, "", [](X x, A) { return softplus(x); }},
    {"Softsign", kFloats, "", [](X x, A) { return x / (1 + abs(x)); }},
    {"Sqrt", kFloats, "", primitive<Op::kSqrt>},
    {"Swish", kFloats, "alpha", [](X x, A a) { return x * sigmoid(x * a.real("alpha", 1)); }},
    {"Tan", kFloats, "", primitive<Op::kTan>},
    {"Tanh", kFloats, "", primitive<Op::kTanh>},
    {"ThresholdedRelu", kFloats, "alpha", [](X x, A a) { return select(x > a.real("alpha", 1), x, 0); }},
};
// clang-format on

void map_elements(Definition& op) {
  const Unary& unary = *find_unary(op.node().op);
  const Buffer x = op.input(0, unary.accepts);
  const bool is_test = unary.formula(constant_like(x, 1), op.attributes()).dtype() == DType::kBool;
  op.result(is_test ? DType::kBool : x.dtype(), x.dims(),
            [&](Index i) { return unary.formula(x(i), op.attributes()); });
}

void cast_elements(Definition& op) {
  const Buffer x = op.input(0);
  const DType to = dtype_named(op.attributes().integer("to"));
  op.result(to, x.dims(), [&](Index i) { return cast(to, x(i)); });
}

void clip(Definition& op) {
  const Buffer x = op.input(0, kNumbers);
  const auto bound = [&](int position) {
    op.input_like(position, x);
    return op.scalar(position, kNumbers);
  };
  const Expr low = op.has(1) ? bound(1) : Expr();
  const Expr high = op.has(2) ? bound(2) : Expr();
  op.result(x.dtype(), x.dims(), [&](Index i) {
    const Expr raised = low.defined() ? max(x(i), low) : x(i);
    return high.defined() ? min(raised, high) : raised;
  });
}

}  // namespace

const Unary* find_unary(std::string_view name) {
  const auto* found = std::ranges::find(kUnaries, name, &Unary::name);
  return found == std::end(kUnaries) ? nullptr : found;
}

Operators unary_operators() {
  // `round_mode` and `saturate` concern 8-bit floats only.
  Operators all{{"Cast", 1, "round_mode saturate to", cast_elements}, {"Clip", 3, "", clip}};
  for (const Unary& unary : kUnaries) all.push_back({unary.name, 1, unary.attributes, map_elements});
  return all;
}

}  // namespace vtakit::ops
