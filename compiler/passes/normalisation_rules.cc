// Rules that make one node of a LayerNorm or an RMSNorm that is spelt out.
#include <algorithm>
#include <cmath>

#include "compiler/ops/attribute_values.h"
#include "compiler/passes/formulas.h"

namespace vtakit::passes {
namespace {

// Exporters round such factors as 1/768 to float32.
bool is_about(double value, double wanted) { return std::abs(value - wanted) <= 1e-6 * std::abs(wanted); }

// factor * (the variance or the mean square of x) + epsilon
struct Spread {
  ValueId x;
  Ints axes;
  bool is_variance;
  double factor = 1;
  double epsilon = 0;
};

// factor * numerator / sqrt(spread) * gains
struct Quotient {
  double factor;
  ValueId numerator;
  std::vector<Power> gains;  // Constants, to the power 1 or -1.
};

struct Normalisation {
  Spread spread;
  Quotient quotient;
  std::vector<Term> offsets;  // Constants.
};

class NormalisationReader {
 public:
  explicit NormalisationReader(const Formulas& formulas) : read_(formulas) {}

  std::optional<Normalisation> normalisation(ValueId id) const {
    std::vector<Term> terms;
    std::vector<Term> offsets;
    for (const Term& term : read_.sum(id)) (is_constant(term.value) ? offsets : terms).push_back(term);
    if (terms.empty() || terms.size() > 2) return std::nullopt;

    for (const Power& divisor : read_.product(terms[0].value).powers) {
      const std::optional<Spread> found = divisor.exponent == -0.5 ? spread(divisor.base) : std::nullopt;
      if (!found) continue;
      std::vector<Quotient> quotients;
      for (const Term& term : terms) {
        if (const auto each = quotient(term, divisor, *found)) quotients.push_back(*each);
      }
      if (quotients.size() < terms.size()) continue;
      if (quotients.back().numerator == found->x) std::ranges::reverse(quotients);
      if (normalise(quotients, *found)) return Normalisation{*found, quotients[0], offsets};
    }
    return std::nullopt;
  }

 private:
  bool is_constant(ValueId id) const { return read_.graph().constant(id) != nullptr; }

  bool is_mean_of(ValueId id, ValueId x, const Ints& axes) const {
    const std::optional<Mean> mean = read_.mean(id);
    return mean && mean->operand == x && mean->axes == axes && is_about(mean->factor, 1);
  }

  // The x of x - mean(x), or kNoValue.
  ValueId centred(ValueId id, const Ints& axes) const {
    const Node* difference = read_.node(id, "Sub");
    const bool is_centred =
        difference != nullptr && is_mean_of(difference->inputs[1], difference->inputs[0], axes);
    return is_centred ? difference->inputs[0] : kNoValue;
  }

  std::optional<Spread> mean_square(ValueId id) const {
    const std::optional<Mean> mean = read_.mean(id);
    const ValueId x = mean && mean->factor > 0 ? read_.squared(mean->operand) : kNoValue;
    return x != kNoValue ? std::optional(Spread{x, mean->axes, false, mean->factor}) : std::nullopt;
  }

  // The operand of a binary `op` whose other one is a scalar, and that scalar.
  std::optional<std::pair<ValueId, double>> beside_scalar(ValueId id, std::string_view op) const {
    const Node* node = read_.node(id, op);
    if (node == nullptr || node->inputs.size() != 2) return std::nullopt;
    for (const int side : {0, 1}) {
      if (const auto value = read_.scalar(node->inputs[side])) return {{node->inputs[1 - side], *value}};
    }
    return std::nullopt;
  }

  std::optional<Spread> spread(ValueId id) const {
    auto [rest, epsilon] = beside_scalar(id, "Add").value_or(std::pair{id, 0.0});
    // The mean square less the squared mean can come out just below zero, which some forms guard against.
    if (const auto guard = beside_scalar(rest, "Max"); guard && guard->second == 0) rest = guard->first;
    if (const Node* guard = read_.node(rest, "Relu")) rest = guard->inputs[0];

    const Node* difference = read_.node(rest, "Sub");
    std::optional<Spread> found = mean_square(difference != nullptr ? difference->inputs[0] : rest);
    if (!found || !(epsilon >= 0)) return std::nullopt;
    found->epsilon = epsilon;
    if (difference != nullptr) {
      const ValueId mean = read_.squared(difference->inputs[1]);
      if (mean == kNoValue || !is_mean_of(mean, found->x, found->axes) || !is_about(found->factor, 1))
        return std::nullopt;
      found->is_variance = true;
    } else if (const ValueId x = centred(found->x, found->axes); x != kNoValue) {
      found->x = x;
      found->is_variance = true;
    }
    return found;
  }

  std::optional<Quotient> quotient(const Term& term, const Power& divisor, const Spread& spread) const {
    Product product = read_.product(
        term.value, [&](ValueId id) { return id == spread.x || is_mean_of(id, spread.x, spread.axes); });
    if (std::erase(product.powers, divisor) != 1) return std::nullopt;
    Quotient result{product.factor * term.sign, kNoValue};
    for (const Power& power : product.powers) {
      if (is_constant(power.base) && std::abs(power.exponent) == 1) {
        result.gains.push_back(power);
      } else if (power.exponent != 1 || std::exchange(result.numerator, power.base) != kNoValue) {
        return std::nullopt;
      }
    }
    return result.numerator != kNoValue ? std::optional(result) : std::nullopt;
  }

  // Whether the sum of the quotients is x normalised. TensorFlow divides x and its mean apart.
  bool normalise(const std::vector<Quotient>& quotients, const Spread& spread) const {
    const Quotient& first = quotients.front();
    if (quotients.size() == 1)
      return (spread.is_variance ? centred(first.numerator, spread.axes) : first.numerator) == spread.x;
    const Quotient& second = quotients.back();
    return spread.is_variance && first.numerator == spread.x &&
           is_mean_of(second.numerator, spread.x, spread.axes) && second.factor == -first.factor &&
           std::ranges::is_permutation(first.gains, second.gains);
  }

  const Formulas& read_;
};

// ONNX normalises the last axes, so others are moved there and back.
ValueId add_plain_normalisation(Builder& build, const Spread& spread) {
  const Shape shape = build.type(spread.x).shape;
  Ints there = ops::axes_from(0, std::ssize(shape));
  std::ranges::stable_partition(there,
                                [&](int64_t axis) { return std::ranges::count(spread.axes, axis) == 0; });
  Ints back(there.size());
  for (int64_t axis = 0; axis < std::ssize(there); ++axis) back[there[axis]] = axis;
  const auto transposed = [&](ValueId id, const Ints& perm) {
    return std::ranges::is_sorted(perm) ? id : build.add("Transpose", {id}, {{"perm", perm}});
  };

  Shape sizes;
  for (const int64_t axis : spread.axes) sizes.push_back(shape[axis] == kDynamic ? 1 : shape[axis]);
  const ValueId ones = build.add("Expand", {build.scalar(DType::kFloat32, 1), build.ints(sizes)});
  return transposed(build.add(spread.is_variance ? "LayerNormalization" : "RMSNormalization",
                              {transposed(spread.x, there), ones},
                              {{"axis", -std::ssize(sizes)}, {"epsilon", spread.epsilon / spread.factor}}),
                    back);
}

}  // namespace

// Gains and offsets follow as nodes of their own, for absorb_gain.
ValueId recognise_normalisation(Rewriter& rewriter, Node& node) {
  constexpr std::string_view kLastSteps[] = {"Add", "Div", "Mul", "Sub"};
  const TensorType type = rewriter.graph().type(node.outputs[0]);
  if (std::ranges::count(kLastSteps, node.op) == 0 || type.dtype != DType::kFloat32) return kNoValue;
  const Formulas formulas(rewriter, node);
  const std::optional<Normalisation> found = NormalisationReader(formulas).normalisation(node.outputs[0]);
  if (!found || rewriter.graph().type(found->spread.x) != type) return kNoValue;

  Builder& build = rewriter.build();
  ValueId result = add_plain_normalisation(build, found->spread);
  if (const double factor = found->quotient.factor / std::sqrt(found->spread.factor); factor != 1)
    result = build.add("Mul", {result, build.scalar(DType::kFloat32, factor)});
  for (const Power& gain : found->quotient.gains)
    result = build.add(gain.exponent > 0 ? "Mul" : "Div", {result, gain.base});
  for (const Term& offset : found->offsets)
    result = build.add(offset.sign > 0 ? "Add" : "Sub", {result, offset.value});
  return result;
}

ValueId absorb_gain(Rewriter& rewriter, Node& node) {
  const bool multiplies = node.op == "Mul" || node.op == "Div";
  if (!multiplies && node.op != "Add" && node.op != "Sub") return kNoValue;
  const Graph& graph = rewriter.graph();
  const bool commutes = node.op == "Mul" || node.op == "Add";
  const int data = commutes && graph.constant(node.inputs[0]) != nullptr ? 1 : 0;
  std::optional<Node> norm = rewriter.private_producer(node.inputs[data], "LayerNormalization");
  if (!norm && multiplies) norm = rewriter.private_producer(node.inputs[data], "RMSNormalization");
  const auto is_constant = [&](ValueId id) { return graph.constant(id) != nullptr; };
  if (!norm || norm->outputs.size() != 1 || !is_constant(node.inputs[1 - data]) ||
      !std::all_of(norm->inputs.begin() + 1, norm->inputs.end(), is_constant)) {
    return kNoValue;
  }

  // The constant may vary only along the axes that are normalised, and must not enlarge them.
  const TensorType x = graph.type(node.inputs[data]);
  const int64_t axes = x.rank() - ops::axis_in(x.rank(), norm->attributes.integer("axis", -1));
  Shape shape = graph.type(node.inputs[1 - data]).shape;
  if (x.dtype != DType::kFloat32 || std::ssize(shape) > x.rank()) return kNoValue;
  while (std::ssize(shape) > axes && shape.front() == 1) shape.erase(shape.begin());
  const auto fits = [](int64_t size, int64_t along) { return size == 1 || along != 1; };
  if (std::ssize(shape) > axes ||
      !std::equal(shape.rbegin(), shape.rend(), x.shape.rbegin(), x.shape.rbegin() + std::ssize(shape), fits))
    return kNoValue;

  Builder& build = rewriter.build();
  const ValueId constant = build.constant(graph.constant(node.inputs[1 - data])->reshaped(shape));
  if (!multiplies && norm->inputs.size() == 2) {
    const ValueId sizes = build.ints(build.type(norm->inputs[1]).shape);
    norm->inputs.push_back(build.add("Expand", {build.scalar(DType::kFloat32, 0), sizes}));
  }
  for (size_t k = multiplies ? 1 : 2; k < norm->inputs.size(); ++k)
    norm->inputs[k] = build.add(node.op, {norm->inputs[k], constant});
  return build.add(*norm, 1)[0];
}

}  // namespace vtakit::passes
