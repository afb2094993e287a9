#include "compiler/passes/formulas.h"

#include <algorithm>
#include <cmath>

#include "compiler/ops/attribute_values.h"

namespace vtakit::passes {
namespace {

// Keeps a pass linear in the graph's size.
constexpr int kDeepestFormula = 5;

}  // namespace

const Node* Formulas::node(ValueId id, std::string_view op) const {
  const Node* found = id == last_.outputs[0] ? &last_ : rewriter_.definition(id);
  return found != nullptr && found->op == op ? found : nullptr;
}

std::optional<double> Formulas::scalar(ValueId id) const {
  const Tensor* constant = graph().constant(id);
  return constant != nullptr && constant->count() == 1 ? std::optional(constant->as_double(0)) : std::nullopt;
}

Product Formulas::product(ValueId id, const std::function<bool(ValueId)>& is_atom) const {
  Product result;
  multiply(result, {id, 1}, is_atom, 0);
  return result;
}

void Formulas::multiply(Product& product, Power power, const std::function<bool(ValueId)>& is_atom,
                        int depth) const {
  const ValueId id = power.base;
  const auto include = [&](ValueId operand, double exponent) {
    multiply(product, {operand, power.exponent * exponent}, is_atom, depth + 1);
  };
  if (const std::optional<double> value = scalar(id)) {
    product.factor *= std::pow(*value, power.exponent);
    return;
  }
  // The root of a product is not that of its factors, which may be negative.
  if (depth < kDeepestFormula && std::abs(power.exponent) == 1 && !(is_atom && is_atom(id))) {
    for (const auto& [op, exponent] : {std::pair{"Mul", 1}, std::pair{"Div", -1}}) {
      if (const Node* binary = node(id, op)) {
        include(binary->inputs[0], 1);
        return include(binary->inputs[1], exponent);
      }
    }
    if (const Node* negation = node(id, "Neg")) {
      product.factor = -product.factor;
      return include(negation->inputs[0], 1);
    }
    if (const Node* inverse = node(id, "Reciprocal")) return include(inverse->inputs[0], -1);
    if (const Node* root = node(id, "Sqrt")) return include(root->inputs[0], 0.5);
    if (const Node* raised = node(id, "Pow"); raised != nullptr && scalar(raised->inputs[1]))
      return include(raised->inputs[0], *scalar(raised->inputs[1]));
  }
  product.powers.push_back(power);
}

std::vector<Term> Formulas::sum(ValueId id) const {
  std::vector<Term> terms;
  add(terms, {id, 1}, 0);
  return terms;
}

void Formulas::add(std::vector<Term>& terms, Term term, int depth) const {
  for (const auto& [op, sign] : {std::pair{"Add", 1}, std::pair{"Sub", -1}}) {
    if (const Node* binary = node(term.value, op); binary != nullptr && depth < kDeepestFormula) {
      add(terms, {binary->inputs[0], term.sign}, depth + 1);
      return add(terms, {binary->inputs[1], term.sign * sign}, depth + 1);
    }
  }
  terms.push_back(term);
}

std::optional<Mean> Formulas::mean(ValueId id) const {
  const Product scaled = product(id);
  if (scaled.powers.size() != 1 || scaled.powers[0].exponent != 1) return std::nullopt;
  for (const char* op : {"ReduceMean", "ReduceSum", "GlobalAveragePool"}) {
    const Node* reduction = node(scaled.powers[0].base, op);
    const std::optional<Ints> axes = reduction != nullptr ? reduced_axes(*reduction) : std::nullopt;
    if (!axes) continue;
    Mean result{reduction->inputs[0], *axes, scaled.factor};
    if (reduction->op != "ReduceSum") return result;
    for (const int64_t axis : *axes) {
      const int64_t size = graph().type(result.operand).shape[axis];
      if (size == kDynamic) return std::nullopt;
      result.factor *= static_cast<double>(size);
    }
    return result;
  }
  return std::nullopt;
}

ValueId Formulas::squared(ValueId id) const {
  if (const Node* raised = node(id, "Pow"))
    return scalar(raised->inputs[1]) == 2.0 ? raised->inputs[0] : kNoValue;
  const Node* times = node(id, "Mul");
  return times != nullptr && times->inputs[0] == times->inputs[1] ? times->inputs[0] : kNoValue;
}

std::optional<Ints> Formulas::reduced_axes(const Node& reduction) const {
  const int64_t rank = graph().type(reduction.inputs[0]).rank();
  Ints axes;
  if (reduction.op.starts_with("Global")) {
    axes = ops::axes_from(2, rank);
  } else if (const Tensor* listed = graph().constant(reduction.input(1))) {
    for (int64_t k = 0; k < listed->count(); ++k) axes.push_back(ops::axis_in(rank, listed->as_int(k)));
  }
  std::ranges::sort(axes);
  return !axes.empty() && reduction.attributes.flag("keepdims", true) ? std::optional(axes) : std::nullopt;
}

}  // namespace vtakit::passes
