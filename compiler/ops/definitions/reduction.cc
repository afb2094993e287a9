// Operators that reduce or accumulate along axes.
#include "compiler/ops/definitions/reduction.h"

#include <algorithm>
#include <cmath>

namespace vtakit::ops {

Reduction::Reduction(KernelBuilder& builder, Exprs dims, const Ints& axes)
    : builder_(builder), dims_(std::move(dims)), reduced_axes_(axes_in(std::ssize(dims_), axes)) {
  std::ranges::sort(reduced_axes_);
  std::ranges::set_difference(axes_from(0, std::ssize(dims_)), reduced_axes_, std::back_inserter(kept_axes_));
}

Exprs Reduction::collapsed_dims() const {
  Exprs dims = dims_;
  for (const int64_t axis : reduced_axes_) dims[axis] = 1;
  return dims;
}

Formula Reduction::stage(std::string name, const Formula& formula) const {
  return [buffer = builder_.compute(std::move(name), kept_dims(), formula), axes = kept_axes_](Index i) {
    return buffer(picked(i, axes));
  };
}

Expr Reduction::reduce(Expr (KernelBuilder::*kind)(const Exprs&, const Formula&), Index at,
                       const Formula& term) const {
  if (reduced_axes_.empty()) return term(at);
  return (builder_.*kind)(picked(dims_, reduced_axes_), [&](Index r) {
    Exprs full = at;
    for (size_t k = 0; k < r.size(); ++k) full = inserted(std::move(full), reduced_axes_[k], r[k]);
    return term(full);
  });
}

Formula log_softmax(const Reduction& over, const Formula& x) {
  const Formula peak = over.stage("peak", [&](Index at) { return over.max(at, x); });
  const Formula log_total = over.stage(
      "log_total", [&](Index at) { return log(over.sum(at, [&](Index i) { return exp(x(i) - peak(i)); })); });
  return [=](Index i) { return x(i) - peak(i) - log_total(i); };
}

namespace {

// Prepares any stages that a reduction of `x` needs, and returns its formula over the kept index.
Formula reduction_formula(std::string_view kind, const Reduction& over, const Buffer& x) {
  const auto sum_of = [&over, x](Expr (*term)(const Expr&)) -> Formula {
    return [=](Index at) { return over.sum(at, [&](Index i) { return term(x(i)); }); };
  };
  Formula total = sum_of([](const Expr& value) { return value; });
  Formula squares = sum_of([](const Expr& value) { return value * value; });
  if (kind == "Sum") return total;
  if (kind == "SumSquare") return squares;
  if (kind == "L1") return sum_of(kernel::abs);
  if (kind == "L2") return [=](Index at) { return sqrt(squares(at)); };
  if (kind == "LogSum") return [=](Index at) { return log(total(at)); };
  if (kind == "Mean") return [=](Index at) { return over.mean(at, x); };
  if (kind == "Prod") return [=](Index at) { return over.product(at, x); };
  if (kind == "Max") return [=](Index at) { return over.max(at, x); };
  return [=](Index at) { return over.min(at, x); };
}

// Shifted by the greatest element, where that is finite, so that no exponential overflows.
Formula log_sum_exp(KernelBuilder& b, const Reduction& over, const Buffer& x) {
  const Buffer shift = b.compute("shift", over.kept_dims(), [&](Index at) {
    const Expr peak = over.max(at, x);
    return select(abs(peak) < kernel::highest(peak.dtype()), peak, 0);
  });
  return
      [=](Index at) { return shift(at) + log(over.sum(at, [&](Index i) { return exp(x(i) - shift(at)); })); };
}

void reduce(Definition& op) {
  const std::string kind = op.node().op.substr(std::string_view("Reduce").size());
  const Buffer x = op.input(0, kind == "Max" || kind == "Min" ? kAnyType : kNumbers);
  Ints axes = op.has(1) ? op.constant_integers(1) : Ints{};
  if (axes.empty() && !op.attributes().flag("noop_with_empty_axes")) axes = axes_from(0, x.rank());
  const Reduction over(op.builder(), x.dims(), axes);
  const bool keep = op.attributes().flag("keepdims", true);
  const Buffer y = op.output(x.dtype(), keep ? over.collapsed_dims() : over.kept_dims());
  if (!op.wants_kernel()) return;
  const Formula formula =
      kind == "LogSumExp" ? log_sum_exp(op.builder(), over, x) : reduction_formula(kind, over, x);
  op.builder().define(y, [&](Index i) { return formula(keep ? over.kept(i) : i); });
}

void global_pool(Definition& op) {
  const bool is_max = op.node().op == "GlobalMaxPool";
  const Buffer x = op.input(0, is_max ? kNumbers : kFloats, at_least(2));
  const Reduction over(op.builder(), x.dims(), axes_from(2, x.rank()));
  const auto p = static_cast<double>(op.attributes().integer("p", 2));
  op.result(x.dtype(), over.collapsed_dims(), [&](Index i) {
    if (is_max) return over.max(over.kept(i), x);
    if (op.node().op == "GlobalAveragePool") return over.mean(over.kept(i), x);
    return pow(over.sum(over.kept(i), [&](Index j) { return pow(abs(x(j)), p); }), 1 / p);
  });
}

// Gives, at a kept index, the first or last position along `axis` of the greatest or least element. As in
// NumPy, a NaN is both.
Formula extreme_position(const Reduction& over, const Buffer& x, int64_t axis, bool greatest, bool last) {
  const Formula best =
      over.stage("best", [&](Index at) { return greatest ? over.max(at, x) : over.min(at, x); });
  const Formula position_if_best = [=](Index i) {
    return select(x(i) == best(i) || x(i) != x(i), i[axis], last ? 0 : x.dim(axis) - 1);
  };
  return [=](Index at) { return last ? over.max(at, position_if_best) : over.min(at, position_if_best); };
}

void arg_extreme(Definition& op) {
  const Buffer x = op.input(0, kNumbers, at_least(1));
  const int64_t axis = axis_in(x.rank(), op.attributes().integer("axis", 0));
  op.expect(x.dim(axis) > 0, "axis {} is empty", axis);
  const Reduction over(op.builder(), x.dims(), {axis});
  const bool keep = op.attributes().flag("keepdims", true);
  const Buffer y = op.output(kIndex, keep ? over.collapsed_dims() : over.kept_dims());
  if (!op.wants_kernel()) return;
  const Formula position =
      extreme_position(over, x, axis, op.node().op == "ArgMax", op.attributes().flag("select_last_index"));
  op.builder().define(y, [&](Index i) { return position(keep ? over.kept(i) : i); });
}

void hardmax(Definition& op) {
  const Buffer x = op.input(0, kFloats, at_least(1));
  const int64_t axis = axis_in(x.rank(), op.attributes().integer("axis", -1));
  const Buffer y = op.output(x.dtype(), x.dims());
  if (!op.wants_kernel()) return;
  const Reduction over(op.builder(), x.dims(), {axis});
  const Formula winner = over.stage("winner", extreme_position(over, x, axis, true, false));
  op.builder().define(y, [&](Index i) { return cast(x.dtype(), winner(i) == i[axis]); });
}

// Each element of the result combines those up to it along `axis`, starting from `neutral`.
void cumulate(Definition& op, const Buffer& x, int64_t axis, double neutral,
              Expr (*combine)(const Expr&, const Expr&)) {
  const bool exclusive = op.attributes().flag("exclusive");
  const bool reverse = op.attributes().flag("reverse");
  const Buffer y = op.output(x.dtype(), x.dims());
  if (!op.wants_kernel()) return;
  KernelBuilder& b = op.builder();
  b.for_each(without(x.dims(), axis), [&](Index row) {
    const Buffer total = b.scalar("total", constant_like(x, neutral));
    b.for_range(0, x.dim(axis), [&](const Expr& step) {
      const Exprs at = inserted(row, axis, reverse ? x.dim(axis) - 1 - step : step);
      b.store(y, at, exclusive ? total() : combine(total(), x(at)));
      b.assign(total, combine(total(), x(at)));
    });
  });
}

void cumulative_sum(Definition& op) {
  const Buffer x = op.input(0, kNumbers, at_least(1));
  cumulate(op, x, axis_in(x.rank(), op.constant_integer(1)), 0,
           [](const Expr& a, const Expr& b) { return a + b; });
}

void cumulative_product(Definition& op) {
  const Buffer x = op.input(0, kNumbers, at_least(1));
  cumulate(op, x, axis_in(x.rank(), op.constant_integer(1)), 1,
           [](const Expr& a, const Expr& b) { return a * b; });
}

void cumulative_log_sum_exp(Definition& op) {
  const Buffer x = op.input(0, kFloats, at_least(1));
  cumulate(op, x, axis_in(x.rank(), op.attributes().integer("axis", 0)), -INFINITY,
           [](const Expr& a, const Expr& b) {
             // Equal infinities have no difference.
             return max(a, b) + log(1 + exp(select(a == b, 0, -abs(a - b))));
           });
}

}  // namespace

Operators reduction_operators() {
  Operators all{
      {"ArgMax", 1, "axis keepdims select_last_index", arg_extreme},
      {"ArgMin", 1, "axis keepdims select_last_index", arg_extreme},
      {"CumProd", 2, "exclusive reverse", cumulative_product, only_input(1)},
      {"CumSum", 2, "exclusive reverse", cumulative_sum, only_input(1)},
      {"GlobalAveragePool", 1, "", global_pool},
      {"GlobalLpPool", 1, "p", global_pool},
      {"GlobalMaxPool", 1, "", global_pool},
      {"Hardmax", 1, "axis", hardmax},
      {"LogCumSumExp", 1, "axis", cumulative_log_sum_exp},
  };
  for (const char* name : {"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax",
                           "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare"}) {
    all.push_back({name, 2, "keepdims noop_with_empty_axes", reduce, only_input(1)});
  }
  return all;
}

}  // namespace vtakit::ops
