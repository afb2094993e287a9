// Reads element-wise nodes as algebra, so that a rule need not list each order in which a formula is written.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/passes/rewriter.h"

namespace vtakit::passes {

struct Power {
  ValueId base;
  double exponent;

  bool operator==(const Power&) const = default;
};

// 2 * x / sqrt(v) is {2, {{x, 1}, {v, -0.5}}}.
struct Product {
  double factor = 1;
  std::vector<Power> powers;
};

struct Term {
  ValueId value;
  int sign;
};

// `factor` times the mean of `operand` over some axes, which keep their place.
struct Mean {
  ValueId operand;
  Ints axes;  // In order.
  double factor = 1;
};

// It looks only a few nodes back, and nothing may be built while it is in use.
class Formulas {
 public:
  // `last` is the node being rewritten.
  Formulas(const Rewriter& rewriter, const Node& last) : rewriter_(rewriter), last_(last) {}

  const Graph& graph() const { return rewriter_.graph(); }
  // Null unless an `op` computes `id`.
  const Node* node(ValueId id, std::string_view op) const;
  std::optional<double> scalar(ValueId id) const;

  // A value that `is_atom` is not taken apart.
  Product product(ValueId id, const std::function<bool(ValueId)>& is_atom = nullptr) const;
  std::vector<Term> sum(ValueId id) const;
  std::optional<Mean> mean(ValueId id) const;
  // What `id` is the square of, or kNoValue.
  ValueId squared(ValueId id) const;
  // The axes of a reduction, in order. None unless they are constant and keep their place.
  std::optional<Ints> reduced_axes(const Node& reduction) const;

 private:
  void multiply(Product& product, Power power, const std::function<bool(ValueId)>& is_atom, int depth) const;
  void add(std::vector<Term>& terms, Term term, int depth) const;

  const Rewriter& rewriter_;
  const Node& last_;
};

}  // namespace vtakit::passes
