// Reductions over some of a tensor's axes, for the operators that are built on them.
#pragma once

#include "compiler/ops/definition.h"

namespace vtakit::ops {

// Splits a shape into reduced axes and kept ones.
class Reduction {
 public:
  // `axes` may count from the back.
  Reduction(KernelBuilder& builder, Exprs dims, const Ints& axes);

  // The kept part of a full index or shape.
  Exprs kept(const Exprs& full) const { return picked(full, kept_axes_); }
  Exprs kept_dims() const { return kept(dims_); }
  // The shape with each reduced axis of size 1.
  Exprs collapsed_dims() const;
  // How many elements go into each result.
  Expr count() const { return kernel::product(picked(dims_, reduced_axes_)); }

  // Each reduces `term`, which takes a full index, at the kept index `at`.
  Expr sum(Index at, const Formula& term) const { return reduce(&KernelBuilder::sum, at, term); }
  Expr product(Index at, const Formula& term) const { return reduce(&KernelBuilder::product, at, term); }
  Expr max(Index at, const Formula& term) const { return reduce(&KernelBuilder::max, at, term); }
  Expr min(Index at, const Formula& term) const { return reduce(&KernelBuilder::min, at, term); }
  Expr mean(Index at, const Formula& term) const { return sum(at, term) / count(); }

  // Computes `formula` once for each kept index, and returns what reads the result at a full index.
  Formula stage(std::string name, const Formula& formula) const;

 private:
  Expr reduce(Expr (KernelBuilder::*kind)(const Exprs&, const Formula&), Index at, const Formula& term) const;

  KernelBuilder& builder_;
  Exprs dims_;
  Ints reduced_axes_;
  Ints kept_axes_;
};

// Gives the logarithm of the softmax of `x` over the reduced axes, at a full index.
Formula log_softmax(const Reduction& over, const Formula& x);

}  // namespace vtakit::ops
