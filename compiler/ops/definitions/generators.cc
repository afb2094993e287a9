// Operators that make a tensor from a few numbers.
#include "compiler/ops/definition.h"

namespace vtakit::ops {
namespace {

void constant_of_shape(Definition& op) {
  const Tensor value =
      op.attributes().has("value") ? op.attributes().tensor("value") : Tensor(DType::kFloat32, {1});
  require(value.count() == 1, "attribute 'value' has {} elements, and must have one", value.count());
  op.result(value.dtype(), op.integers(0), [&](Index) {
    return is_float(value.dtype()) ? Expr(value.as_double(0)) : Expr::integer(value.dtype(), value.as_int(0));
  });
}

void range(Definition& op) {
  const Buffer first = op.input(0, kNumbers);
  op.input_like(1, first);
  op.input_like(2, first);
  const DType wide = is_float(first.dtype()) ? DType::kFloat64 : kIndex;
  const Expr start = cast(wide, op.scalar(0, kNumbers));
  const Expr span = cast(wide, op.scalar(1, kNumbers)) - start;
  const Expr step = cast(wide, op.scalar(2, kNumbers));
  op.expect(step != 0, "its step is 0");
  const Expr count = is_float(wide) ? cast(kIndex, ceil(span / step)) : -floor_div(-span, step);
  op.result(first.dtype(), {max(count, 0)}, [&](Index i) { return start + cast(wide, i[0]) * step; });
}

void eye_like(Definition& op) {
  const Buffer x = op.input(0, kAnyType, 2);
  const DType type = dtype_named(op.attributes().integer("dtype", static_cast<int64_t>(x.dtype())));
  const int64_t diagonal = op.attributes().integer("k", 0);
  op.result(type, x.dims(), [&](Index i) { return cast(type, i[1] - i[0] == diagonal); });
}

void one_hot(Definition& op) {
  const Buffer indices = op.input(0, kNumbers);
  const Expr depth = cast(kIndex, op.scalar(1, kNumbers));
  const Buffer values = op.input(2);
  op.expect_dims(values, {2});
  const int64_t axis = axis_in(indices.rank() + 1, op.attributes().integer("axis", -1));
  op.result(values.dtype(), inserted(indices.dims(), axis, depth), [&](Index i) {
    const Expr hot = cast(kIndex, indices(without(i, axis)));
    return select(hot == i[axis] || hot + depth == i[axis], values(1), values(0));
  });
}

}  // namespace

Operators generator_operators() {
  return {
      {"ConstantOfShape", 1, "value", constant_of_shape, only_input(0)},
      {"EyeLike", 1, "dtype k", eye_like},
      {"OneHot", 3, "axis", one_hot, only_input(1)},
      {"Range", 3, "stash_type", range, inputs_from(0)},
  };
}

}  // namespace vtakit::ops
