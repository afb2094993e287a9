// The classification losses.
#include "compiler/ops/definitions/reduction.h"

namespace vtakit::ops {
namespace {

// SoftmaxCrossEntropyLoss is NegativeLogLikelihoodLoss after a LogSoftmax, which is its second output.
void likelihood_loss(Definition& op) {
  const Buffer x = op.input(0, kFloats, at_least(2));
  const Buffer labels = op.input(1, kIntegers);
  op.expect_dims(labels, without(x.dims(), 1));
  const Buffer class_weights = op.optional_input(2, x, {x.dim(1)});
  const std::string reduction = choice(op.attributes(), "reduction", {"mean", "sum", "none"});
  const bool has_softmax = op.node().op == "SoftmaxCrossEntropyLoss";
  const Buffer y = op.output(x.dtype(), reduction == "none" ? labels.dims() : Exprs{});
  KernelBuilder& b = op.builder();
  const Formula log_probability =
      has_softmax && op.wants_kernel() ? log_softmax(Reduction(b, x.dims(), {1}), x) : x;
  if (has_softmax) op.result(x.dtype(), x.dims(), log_probability);
  if (!op.wants_kernel()) return;

  const auto label = [&](Index i) { return cast(kIndex, labels(i)); };
  const auto ignored = [&](Index i) {
    return op.attributes().has("ignore_index") ? label(i) == op.attributes().integer("ignore_index") : false;
  };
  const Buffer weight = b.compute("weight", labels.dims(), [&](Index i) {
    op.expect(ignored(i) || inside({label(i)}, {x.dim(1)}), "a label is none of its {} classes", x.dim(1));
    return select(ignored(i), 0, class_weights.defined() ? class_weights(label(i)) : constant_like(x, 1));
  });
  const Formula loss = [&](Index i) {
    return select(ignored(i), 0, -log_probability(inserted(i, 1, label(i))) * weight(i));
  };
  b.define(y, [&](Index i) {
    if (reduction == "none") return loss(i);
    const Expr total = b.sum(labels.dims(), loss);
    return reduction == "sum" ? total : total / b.sum(labels.dims(), weight);
  });
}

}  // namespace

Operators loss_operators() {
  return {
      {"NegativeLogLikelihoodLoss", 3, "ignore_index reduction", likelihood_loss},
      {"SoftmaxCrossEntropyLoss", 3, "ignore_index reduction", likelihood_loss},
  };
}

}  // namespace vtakit::ops
