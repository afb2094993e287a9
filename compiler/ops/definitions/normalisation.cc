// Softmax and the normalisations.
#include "compiler/ops/definitions/reduction.h"

namespace vtakit::ops {
namespace {

double epsilon_of(const Definition& op) { return op.attributes().real("epsilon", 1e-5); }

// Both take a full index.
struct Moments {
  Formula mean;
  Formula variance;
};

Moments moments(const Reduction& over, const Formula& x) {
  const Formula mean = over.stage("mean", [&](Index at) { return over.mean(at, x); });
  const Formula squared_deviation = [&](Index i) { return (x(i) - mean(i)) * (x(i) - mean(i)); };
  return {mean, over.stage("variance", [&](Index at) { return over.mean(at, squared_deviation); })};
}

// An input with one float for each channel of `x`.
Buffer per_channel(Definition& op, int position, const Buffer& x) {
  Buffer values = op.input(position, kFloats);
  op.expect_dims(values, {x.rank() > 1 ? x.dim(1) : 1});
  return values;
}

void softmax(Definition& op) {
  const Buffer x = op.input(0, kFloats, at_least(1));
  const Reduction over(op.builder(), x.dims(), {op.attributes().integer("axis", -1)});
  const Buffer y = op.output(x.dtype(), x.dims());
  if (!op.wants_kernel()) return;
  KernelBuilder& b = op.builder();
  if (op.node().op == "LogSoftmax") return b.define(y, log_softmax(over, x));
  const Formula peak = over.stage("peak", [&](Index at) { return over.max(at, x); });
  const Buffer weight = b.compute("weight", x.dims(), [&](Index i) { return exp(x(i) - peak(i)); });
  const Formula share = over.stage("share", [&](Index at) { return 1 / over.sum(at, weight); });
  b.define(y, [&](Index i) { return weight(i) * share(i); });
}

void batch_normalization(Definition& op) {
  const Buffer x = op.input(0, kFloats, at_least(1));
  const Buffer scale = per_channel(op, 1, x);
  const Buffer bias = per_channel(op, 2, x);
  const Buffer mean = per_channel(op, 3, x);
  const Buffer variance = per_channel(op, 4, x);
  const auto channel = [&](Index i) { return x.rank() > 1 ? i[1] : 0; };
  Moments used{[&](Index i) { return mean(channel(i)); }, [&](Index i) { return variance(channel(i)); }};
  const bool training = op.attributes().flag("training_mode");
  if (training && op.wants_kernel()) {
    Ints axes = axes_from(0, x.rank());
    std::erase(axes, 1);
    used = moments(Reduction(op.builder(), x.dims(), axes), x);
  }
  op.result(x.dtype(), x.dims(), [&](Index i) {
    return (x(i) - used.mean(i)) * (scale(channel(i)) / sqrt(used.variance(i) + epsilon_of(op))) +
           bias(channel(i));
  });
  if (!training) return;
  const double momentum = op.attributes().real("momentum", 0.9);
  const auto update = [&](const Buffer& running, const Formula& current) {
    op.result(running.dtype(), running.dims(), [&](Index c) {
      return running(c) * momentum + current(Exprs(x.rank(), c[0])) * (1 - momentum);
    });
  };
  update(mean, used.mean);
  update(variance, used.variance);
}

// InstanceNormalization is the case of one channel in each group.
void group_normalization(Definition& op) {
  const Buffer x = op.input(0, kFloats, at_least(2));
  const Expr groups = op.node().op == "GroupNormalization" ? op.attributes().integer("num_groups") : x.dim(1);
  op.expect(groups > 0 && x.dim(1) % groups == 0, "{} channels do not divide into {} groups", x.dim(1),
            groups);
  const Expr group_size = x.dim(1) / groups;
  const Buffer scale = op.input(1, kFloats, 1);
  const Buffer bias = op.input(2, kFloats, 1);
  // Before opset 21, GroupNormalization has one scale for each group.
  const bool per_group = same(scale.dim(0), groups);
  op.expect_dims(scale, {per_group ? groups : x.dim(1)});
  op.expect_dims(bias, scale.dims());
  const Buffer y = op.output(x.dtype(), x.dims());
  if (!op.wants_kernel()) return;

  const Exprs grouped = joined({x.dim(0), groups, group_size}, tail(x.dims(), 2));
  const Moments group = moments(Reduction(op.builder(), grouped, axes_from(2, x.rank() + 1)), [&](Index i) {
    return x(joined({i[0], i[1] * group_size + i[2]}, tail(i, 3)));
  });
  op.builder().define(y, [&](Index i) {
    const Exprs at{i[0], i[1] / group_size};
    const Expr c = per_group ? at[1] : i[1];
    return (x(i) - group.mean(at)) * (scale(c) / sqrt(group.variance(at) + epsilon_of(op))) + bias(c);
  });
}

Reduction trailing_axes(Definition& op, const Buffer& x) {
  return {op.builder(), x.dims(),
          axes_from(axis_in(x.rank(), op.attributes().integer("axis", -1)), x.rank())};
}

void layer_normalization(Definition& op) {
  const Buffer x = op.input(0, kFloats, at_least(1));
  const Buffer scale = op.input(1, kFloats);
  op.expect_broadcasts_to(scale, x.dims());
  if (op.has(2)) op.expect_broadcasts_to(op.input(2, kFloats), x.dims());
  const Reduction over = trailing_axes(op, x);
  const Moments row = op.wants_kernel() ? moments(over, x) : Moments{};
  // The kept axes lead, so a kept index serves as a full one.
  const Formula inverse = [&](Index at) { return 1 / sqrt(row.variance(at) + epsilon_of(op)); };
  const Formula inverse_deviation = op.wants_kernel() ? over.stage("inverse_deviation", inverse) : Formula();
  op.result(x.dtype(), x.dims(), [&](Index i) {
    const Expr scaled = (x(i) - row.mean(i)) * inverse_deviation(i) * scale.broadcast(i);
    return op.has(2) ? scaled + op.input(2).broadcast(i) : scaled;
  });
  const DType stash = dtype_named(op.attributes().integer("stash_type", 1));
  op.result(stash, over.collapsed_dims(), row.mean);
  op.result(stash, over.collapsed_dims(), inverse_deviation);
}

void rms_normalization(Definition& op) {
  const Buffer x = op.input(0, kFloats, at_least(1));
  const Buffer scale = op.input(1, kFloats);
  op.expect_broadcasts_to(scale, x.dims());
  const Reduction over = trailing_axes(op, x);
  const Buffer y = op.output(scale.dtype(), x.dims());
  if (!op.wants_kernel()) return;
  const Formula inverse_root = over.stage("inverse_root", [&](Index at) {
    return 1 / sqrt(over.mean(at, [&](Index i) { return x(i) * x(i); }) + epsilon_of(op));
  });
  op.builder().define(y, [&](Index i) { return x(i) * inverse_root(i) * scale.broadcast(i); });
}

void lp_normalization(Definition& op) {
  const Buffer x = op.input(0, kFloats, at_least(1));
  const int64_t p = op.attributes().integer("p", 2);
  require(p == 1 || p == 2, "'p' is {}, and must be 1 or 2", p);
  const Reduction over(op.builder(), x.dims(), {op.attributes().integer("axis", -1)});
  const Buffer y = op.output(x.dtype(), x.dims());
  if (!op.wants_kernel()) return;
  const Formula norm = over.stage("norm", [&](Index at) {
    const Expr total = over.sum(at, [&](Index i) { return p == 1 ? abs(x(i)) : x(i) * x(i); });
    return p == 1 ? total : sqrt(total);
  });
  op.builder().define(y, [&](Index i) { return select(norm(i) == 0, 0, x(i) / norm(i)); });
}

void mean_variance_normalization(Definition& op) {
  const Buffer x = op.input(0, kFloats);
  const Ints axes = op.attributes().ints("axes", {0, 2, 3});
  const Reduction over(op.builder(), x.dims(), axes.empty() ? axes_from(0, x.rank()) : axes);
  const double epsilon = op.attributes().real("epsilon", 1e-9);
  const Buffer y = op.output(x.dtype(), x.dims());
  if (!op.wants_kernel()) return;
  const Moments all = moments(over, x);
  op.builder().define(y, [&](Index i) { return (x(i) - all.mean(i)) / (sqrt(all.variance(i)) + epsilon); });
}

void local_response_normalization(Definition& op) {
  const Buffer x = op.input(0, kFloats, at_least(2));
  const Attributes& attributes = op.attributes();
  const int64_t size = attributes.integer("size");
  require(size > 0 && size <= kMaxTensorElements, "'size' is {}, which is out of range", size);
  const double alpha = attributes.real("alpha", 1e-4) / static_cast<double>(size);
  op.result(x.dtype(), x.dims(), [&](Index i) {
    const Expr squares = op.builder().sum({size}, [&](Index r) {
      const Exprs near = with(i, 1, i[1] + r[0] - (size - 1) / 2);
      return select(inside({near[1]}, {x.dim(1)}), x(near) * x(near), 0);
    });
    return x(i) * exp(log(squares * alpha + attributes.real("bias", 1)) * -attributes.real("beta", 0.75));
  });
}

}  // namespace

Operators normalisation_operators() {
  return {
      {"BatchNormalization", 5, "epsilon momentum training_mode", batch_normalization},
      {"GroupNormalization", 3, "epsilon num_groups stash_type", group_normalization},
      {"InstanceNormalization", 3, "epsilon", group_normalization},
      {"LRN", 1, "alpha beta bias size", local_response_normalization},
      {"LayerNormalization", 3, "axis epsilon stash_type", layer_normalization},
      {"LogSoftmax", 1, "axis", softmax},
      {"LpNormalization", 1, "axis p", lp_normalization},
      {"MeanVarianceNormalization", 1, "axes epsilon", mean_variance_normalization},
      {"RMSNormalization", 2, "axis epsilon stash_type", rms_normalization},
      {"Softmax", 1, "axis", softmax},
  };
}

}  // namespace vtakit::ops
