#include "compiler/frontend/source/idioms.h"

#include "compiler/ops/attribute_values.h"

namespace vtakit::importer {

ValueId cast_to(Builder& build, ValueId x, DType type) {
  if (x == kNoValue || build.type(x).dtype == type) return x;
  return build.add("Cast", {x}, {{"to", static_cast<int64_t>(type)}});
}

DType working_type(DType type) { return is_float(type) && size_of(type) == 2 ? DType::kFloat32 : type; }

ValueId times(Builder& build, ValueId x, double factor) {
  return factor == 1 ? x : build.add("Mul", {x, build.scalar(build.type(x).dtype, factor)});
}

ValueId plus(Builder& build, ValueId a, ValueId b) {
  return a == kNoValue ? b : b == kNoValue ? a : build.add("Add", {a, b});
}

ValueId reshaped(Builder& build, ValueId x, const Ints& shape) {
  return build.add("Reshape", {x, build.ints(shape)});
}

ValueId transposed(Builder& build, ValueId x, const Ints& permutation) {
  return build.add("Transpose", {x}, {{"perm", permutation}});
}

ValueId sliced(Builder& build, ValueId x, int64_t axis, int64_t start, int64_t end) {
  return build.add("Slice", {x, build.ints({start}), build.ints({end}), build.ints({axis})});
}

ValueId element(Builder& build, ValueId x, int64_t axis, int64_t index) {
  return build.add("Gather", {x, build.constant(Tensor::of<int64_t>({}, {index}))}, {{"axis", axis}});
}

ValueId axis_size(Builder& build, ValueId x, int64_t axis) {
  const TensorType type = build.type(x);
  const int64_t size = type.shape[ops::axis_in(type.rank(), axis)];
  if (size != kDynamic) return build.constant(Tensor::of<int64_t>({}, {size}));
  return element(build, build.add("Shape", {x}), 0, axis);
}

ValueId positions_along(Builder& build, ValueId x, int64_t axis) {
  return build.add(
      "Range", {build.scalar(DType::kInt64, 0), axis_size(build, x, axis), build.scalar(DType::kInt64, 1)});
}

}  // namespace vtakit::importer
