// Operators that combine the elements of several tensors, with broadcasting.
#include <algorithm>

#include "compiler/ops/definition.h"

namespace vtakit::ops {
namespace {

using X = const Expr&;
using A = const Attributes&;

struct Binary {
  std::string_view name;
  Types accepts;
  Expr (*formula)(X a, X b, A attributes);
  int max_inputs = 2;
  std::string_view attributes;
};

Expr shift(X a, X b, A attributes) {
  return choice(attributes, "direction", {"LEFT", "RIGHT"}) == "LEFT" ? a << b : a >> b;
}

Expr modulo(X a, X b, A attributes) {
  Expr rest = a % b;
  return attributes.flag("fmod") ? rest : select(rest != 0 && (rest < 0) != (b < 0), rest + b, rest);
}

constexpr Binary kBinaries[] = {
    {"Add", kNumbers, [](X a, X b, A) { return a + b; }},
    {"And", kBools, [](X a, X b, A) { return a & b; }},
    {"BitShift", kIntegers, shift, 2, "direction"},
    {"BitwiseAnd", kIntegers, [](X a, X b, A) { return a & b; }},
    {"BitwiseOr", kIntegers, [](X a, X b, A) { return a | b; }},
    {"BitwiseXor", kIntegers, [](X a, X b, A) { return a ^ b; }},
    {"Div", kNumbers, [](X a, X b, A) { return a / b; }},
    {"Equal", kAnyType, [](X a, X b, A) { return a == b; }},
    {"Greater", kNumbers, [](X a, X b, A) { return a > b; }},
    {"GreaterOrEqual", kNumbers, [](X a, X b, A) { return a >= b; }},
    {"Less", kNumbers, [](X a, X b, A) { return a < b; }},
    {"LessOrEqual", kNumbers, [](X a, X b, A) { return a <= b; }},
    {"Max", kNumbers, [](X a, X b, A) { return max(a, b); }, kVariadic},
    {"Mean", kFloats, [](X a, X b, A) { return a + b; }, kVariadic},
    {"Min", kNumbers, [](X a, X b, A) { return min(a, b); }, kVariadic},
    {"Mod", kNumbers, modulo, 2, "fmod"},
    {"Mul", kNumbers, [](X a, X b, A) { return a * b; }},
    {"Or", kBools, [](X a, X b, A) { return a | b; }},
    {"PRelu", kNumbers, [](X x, X slope, A) { return select(x < 0, x * slope, x); }},
    {"Sub", kNumbers, [](X a, X b, A) { return a - b; }},
    {"Sum", kNumbers, [](X a, X b, A) { return a + b; }, kVariadic},
    {"Xor", kBools, [](X a, X b, A) { return a ^ b; }},
};

void combine_elements(Definition& op) {
  const Binary& binary = *std::ranges::find(kBinaries, op.node().op, &Binary::name);
  const Buffer first = op.input(0, binary.accepts);
  const int count = binary.max_inputs == kVariadic ? op.input_count() : 2;
  Exprs dims = first.dims();
  for (int k = 1; k < count; ++k) dims = op.broadcast(dims, op.input_like(k, first).dims());

  // As a balanced tree, so that many inputs make no deep expression.
  const std::function<Expr(Index, int, int)> combined = [&](Index i, int begin, int end) {
    if (end - begin == 1) return op.input(begin).broadcast(i);
    const int middle = (begin + end + 1) / 2;
    const Expr left = combined(i, begin, middle);
    return binary.formula(left, combined(i, middle, end), op.attributes());
  };
  const Expr one = constant_like(first, 1);
  const bool is_test = binary.formula(one, one, op.attributes()).dtype() == DType::kBool;
  op.result(is_test ? DType::kBool : first.dtype(), dims, [&](Index i) {
    return binary.name == "Mean" ? combined(i, 0, count) / count : combined(i, 0, count);
  });
}

void power(Definition& op) {
  const Buffer base = op.input(0, kNumbers);
  const Buffer exponent = op.input(1, kNumbers);
  const Tensor* fixed = op.constant(1);
  const auto exponent_is = [&](double value) {
    return fixed != nullptr && fixed->count() == 1 && fixed->as_double(0) == value;
  };
  op.result(base.dtype(), op.broadcast(base.dims(), exponent.dims()), [&](Index i) {
    const Expr x = base.broadcast(i);
    if (exponent_is(2)) return x * x;
    if (exponent_is(3)) return x * x * x;
    if (exponent_is(0.5)) return sqrt(x);
    return pow(is_float(base.dtype()) ? x : cast(DType::kFloat64, x), exponent.broadcast(i));
  });
}

void where(Definition& op) {
  const Buffer condition = op.input(0, kBools);
  const Buffer a = op.input(1);
  const Buffer b = op.input_like(2, a);
  op.result(a.dtype(), op.broadcast(condition.dims(), op.broadcast(a.dims(), b.dims())),
            [&](Index i) { return select(condition.broadcast(i), a.broadcast(i), b.broadcast(i)); });
}

}  // namespace

Operators arithmetic_operators() {
  Operators all{{"Pow", 2, "", power}, {"Where", 3, "", where}};
  for (const Binary& binary : kBinaries) {
    all.push_back({binary.name, binary.max_inputs, binary.attributes, combine_elements});
  }
  return all;
}

}  // namespace vtakit::ops
