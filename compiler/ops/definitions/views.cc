// Operators that change a shape and no element, and those that report a shape.
#include <algorithm>

#include "compiler/ops/definition.h"

namespace vtakit::ops {
namespace {

void view_as(Definition& op, const Exprs& dims) {
  const Buffer x = op.input(0);
  const Buffer y = op.output(x.dtype(), dims);
  if (op.wants_kernel()) op.builder().define(y, [&](Index i) { return x.flat(ravel(i, y.dims())); });
}

void identity(Definition& op) { view_as(op, op.input(0).dims()); }

void reshape(Definition& op) {
  const Buffer x = op.input(0);
  const Exprs asked = op.integers(1);
  require(std::ssize(asked) <= kMaxRank, "its output has {} axes, past the limit of {}", asked.size(),
          kMaxRank);
  Exprs dims = asked;
  Expr open_sizes = 0;
  Expr known_count = 1;
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    if (!op.attributes().flag("allowzero") && axis < x.rank()) {
      dims[axis] = select(asked[axis] == 0, x.dim(axis), asked[axis]);
    }
    op.expect(asked[axis] >= -1, "{} is no size", asked[axis]);
    open_sizes = open_sizes + cast(kIndex, asked[axis] == -1);
    known_count = known_count * select(asked[axis] == -1, 1, dims[axis]);
  }
  op.expect(open_sizes <= 1, "shape {} leaves more than one size open", asked);
  const Expr count = product(x.dims());
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    dims[axis] = select(asked[axis] == -1, count / known_count, dims[axis]);
  }
  op.expect(product(dims) == count, "shape {} cannot be reshaped to {}", x.dims(), asked);
  view_as(op, dims);
}

void flatten(Definition& op) {
  const Buffer x = op.input(0);
  const int64_t asked = op.attributes().integer("axis", 1);
  const int64_t axis = asked == x.rank() ? asked : axis_in(x.rank(), asked);
  view_as(op, {product(head(x.dims(), axis)), product(tail(x.dims(), axis))});
}

void squeeze(Definition& op) {
  const Buffer x = op.input(0);
  const Ints axes = op.has(1) ? axes_in(x.rank(), op.constant_integers(1)) : Ints{};
  Exprs dims;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) > 0) {
      op.expect(x.dim(axis) == 1, "axis {} of shape {} is not of size 1", axis, x.dims());
    } else if (!axes.empty()) {
      dims.push_back(x.dim(axis));
    } else if (!x.dim(axis).is(1)) {
      op.expect(x.dim(axis) != 1, "its output's rank depends on the data: give it the axes to remove");
      dims.push_back(x.dim(axis));
    }
  }
  view_as(op, dims);
}

void unsqueeze(Definition& op) {
  Exprs dims = op.input(0).dims();
  Ints axes = op.constant_integers(1);
  axes = axes_in(std::ssize(dims) + std::ssize(axes), axes);
  std::ranges::sort(axes);
  for (const int64_t axis : axes) dims = inserted(std::move(dims), axis, 1);
  view_as(op, dims);
}

void shape(Definition& op) {
  const Buffer x = op.input(0);
  const auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  const int64_t start = bound(op.attributes().integer("start", 0));
  const int64_t end = std::max(start, bound(op.attributes().integer("end", x.rank())));
  const Buffer y = op.output(kIndex, {end - start});
  if (!op.wants_kernel()) return;
  for (int64_t axis = start; axis < end; ++axis) op.builder().store(y, {axis - start}, x.dim(axis));
}

void size(Definition& op) {
  Expr count = product(op.input(0).dims());
  op.result(kIndex, {}, [&](Index) { return count; });
}

}  // namespace

Operators view_operators() {
  return {
      {"Flatten", 1, "axis", flatten, 0, true},
      {"Identity", 1, "", identity, 0, true},
      {"Reshape", 2, "allowzero", reshape, only_input(1), true},
      {"Shape", 1, "end start", shape},
      {"Size", 1, "", size},
      {"Squeeze", 2, "", squeeze, only_input(1), true},
      {"Unsqueeze", 2, "", unsqueeze, only_input(1), true},
  };
}

}  // namespace vtakit::ops
