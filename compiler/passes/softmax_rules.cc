// Rules that make one node of a Softmax that is spelt out or guarded.
#include <algorithm>
#include <cmath>

#include "compiler/ops/attribute_values.h"
#include "compiler/passes/formulas.h"

namespace vtakit::passes {
namespace {

// The x of x - max(x), a shift that Softmax ignores; or else the value itself.
ValueId without_shift(const Formulas& read, ValueId id, int64_t axis) {
  const Node* difference = read.node(id, "Sub");
  const Node* largest = difference != nullptr ? read.node(difference->inputs[1], "ReduceMax") : nullptr;
  const bool is_shift = largest != nullptr && largest->inputs[0] == difference->inputs[0] &&
                        read.reduced_axes(*largest) == Ints{axis};
  return is_shift ? difference->inputs[0] : id;
}

// No element of the value is larger than this in magnitude. Only quantised data has a finite bound.
double largest_magnitude(const Formulas& read, ValueId id, int depth = 0) {
  constexpr double kLargestInteger = 0x1p32;
  if (const Node* sum = read.node(id, "Add"); sum != nullptr && depth < 2)
    return largest_magnitude(read, sum->inputs[0], depth + 1) +
           largest_magnitude(read, sum->inputs[1], depth + 1);
  const Product scaled = read.product(id);
  const bool is_plain = scaled.powers.size() == 1 && scaled.powers[0].exponent == 1;
  const Node* integers = is_plain ? read.node(scaled.powers[0].base, "DequantizeLinear") : nullptr;
  const std::optional<double> scale = integers != nullptr ? read.scalar(integers->inputs[1]) : std::nullopt;
  return scale ? std::abs(scaled.factor * *scale) * kLargestInteger : HUGE_VAL;
}

}  // namespace

ValueId recognise_softmax(Rewriter& rewriter, Node& node) {
  const Formulas read(rewriter, node);
  const TensorType type = rewriter.graph().type(node.outputs[0]);
  if (node.op == "Softmax") {
    const int64_t axis = ops::axis_in(type.rank(), node.attributes.integer("axis", -1));
    node.inputs[0] = without_shift(read, node.inputs[0], axis);
  }
  if (node.op != "Div" && node.op != "Mul") return kNoValue;

  Product quotient = read.product(node.outputs[0]);
  if (quotient.factor != 1 || quotient.powers.size() != 2) return kNoValue;
  std::ranges::sort(quotient.powers, std::greater(), &Power::exponent);
  const Node* exponential = read.node(quotient.powers[0].base, "Exp");
  const Node* total = read.node(quotient.powers[1].base, "ReduceSum");
  if (exponential == nullptr || total == nullptr || total->inputs[0] != exponential->outputs[0] ||
      quotient.powers[0].exponent != 1 || quotient.powers[1].exponent != -1) {
    return kNoValue;
  }
  const std::optional<Ints> axes = read.reduced_axes(*total);
  if (!axes || axes->size() != 1 || rewriter.graph().type(total->inputs[0]) != type) return kNoValue;
  const ValueId x = without_shift(read, exponential->inputs[0], axes->front());
  return rewriter.build().add("Softmax", {x}, {{"axis", axes->front()}});
}

// PyTorch writes Where(IsNaN(p), 0, p) for the sake of a row whose scores are all minus infinity.
ValueId drop_nan_guard(Rewriter& rewriter, Node& node) {
  constexpr double kFarFromInfinite = 1e37;
  if (node.op != "Where") return kNoValue;
  const Formulas read(rewriter, node);
  const ValueId shares = node.inputs[2];
  const Node* test = read.node(node.inputs[0], "IsNaN");
  const Node* softmax = read.node(shares, "Softmax");
  const TensorType& type = read.graph().type(shares);
  const bool is_guard = test != nullptr && softmax != nullptr && test->inputs[0] == shares &&
                        type.dtype == DType::kFloat32 && type == read.graph().type(node.outputs[0]);
  return is_guard && largest_magnitude(read, softmax->inputs[0]) < kFarFromInfinite ? shares : kNoValue;
}

}  // namespace vtakit::passes
