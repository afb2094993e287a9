// Short runs of nodes that many rewrites need. Each also works on sizes that only the run knows.
#pragma once

#include "compiler/ops/builder.h"

namespace vtakit::importer {

// `x` itself, if it has that type or is left out.
ValueId cast_to(Builder& build, ValueId x, DType type);
// The type in which a fused operator works between its steps: float32, for 16-bit floats.
DType working_type(DType type);

// `x` itself, for a factor of 1.
ValueId times(Builder& build, ValueId x, double factor);
// Either may be left out.
ValueId plus(Builder& build, ValueId a, ValueId b);

ValueId reshaped(Builder& build, ValueId x, const Ints& shape);
ValueId transposed(Builder& build, ValueId x, const Ints& permutation);
ValueId sliced(Builder& build, ValueId x, int64_t axis, int64_t start, int64_t end);
// Slice `index` of an axis, without that axis.
ValueId element(Builder& build, ValueId x, int64_t axis, int64_t index);

// A scalar of int64.
ValueId axis_size(Builder& build, ValueId x, int64_t axis);
// 0, 1, and so on, one for each slice of that axis.
ValueId positions_along(Builder& build, ValueId x, int64_t axis);

}  // namespace vtakit::importer
