// Operators that move elements to places that the shapes decide.
#include "compiler/ops/definition.h"

namespace vtakit::ops {
namespace {

// The axes that input `position` lists, or the first `count`.
Ints chosen_axes(const Definition& op, int position, int64_t rank, size_t count) {
  return axes_in(rank, op.has(position) ? op.constant_integers(position) : axes_from(0, count));
}

void transpose(Definition& op) {
  const Buffer x = op.input(0);
  const Ints perm = permutation_in(x.rank(), op.attributes());
  op.result(x.dtype(), picked(x.dims(), perm), [&](Index i) {
    Exprs source(x.rank());
    for (int64_t axis = 0; axis < x.rank(); ++axis) source[perm[axis]] = i[axis];
    return x(source);
  });
}

void concat(Definition& op) {
  const Buffer first = op.input(0, kAnyType, at_least(1));
  const int64_t axis = axis_in(first.rank(), op.attributes().integer("axis"));
  Exprs dims = first.dims();
  Exprs offsets{0};
  for (int k = 0; k < op.input_count(); ++k) {
    const Buffer part = op.input_like(k, first, first.rank());
    op.expect_dims(part, with(dims, axis, part.dim(axis)));
    for (int64_t other = 0; other < first.rank(); ++other) {
      if (part.dim(other).is_constant()) dims[other] = part.dim(other);
    }
    offsets.push_back(offsets.back() + part.dim(axis));
  }
  const Buffer y = op.output(first.dtype(), with(dims, axis, offsets.back()));
  if (!op.wants_kernel()) return;
  KernelBuilder& b = op.builder();
  for (int k = 0; k < op.input_count(); ++k) {
    const Buffer part = op.input(k);
    b.for_each(part.dims(), [&](Index i) { b.store(y, with(i, axis, i[axis] + offsets[k]), part(i)); });
  }
}

Exprs split_sizes(Definition& op, const Expr& whole) {
  const int64_t parts = op.output_count();
  require(op.attributes().integer("num_outputs", parts) == parts, "'num_outputs' differs from its {} outputs",
          parts);
  if (op.has(1)) return op.integers(1);
  const Expr each = ceil_div(whole, Expr(parts));
  Exprs sizes;
  for (int64_t k = 0; k < parts; ++k) sizes.push_back(clamp(whole - each * k, 0, each));
  return sizes;
}

void split(Definition& op) {
  const Buffer x = op.input(0, kAnyType, at_least(1));
  const int64_t axis = axis_in(x.rank(), op.attributes().integer("axis", 0));
  const Exprs sizes = split_sizes(op, x.dim(axis));
  require(std::ssize(sizes) == op.output_count(), "it has {} sizes for {} outputs", sizes.size(),
          op.output_count());
  Exprs offsets{0};
  for (const Expr& size : sizes) offsets.push_back(offsets.back() + op.checked_size(size, "a part's size"));
  op.expect(offsets.back() == x.dim(axis), "its parts add up to {}, not {}", offsets.back(), x.dim(axis));
  for (size_t k = 0; k < sizes.size(); ++k) {
    op.result(x.dtype(), with(x.dims(), axis, sizes[k]),
              [&](Index i) { return x(with(i, axis, i[axis] + offsets[k])); });
  }
}

void slice(Definition& op) {
  const Buffer x = op.input(0);
  const Exprs starts = op.integers(1);
  const Exprs ends = op.integers(2);
  const Ints axes = chosen_axes(op, 3, x.rank(), starts.size());
  const Exprs steps = op.has(4) ? op.integers(4) : Exprs(starts.size(), 1);
  require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
          "its starts, ends, axes and steps differ in length");
  Exprs dims = x.dims();
  Exprs origin(x.rank(), 0);
  Exprs stride(x.rank(), 1);
  for (size_t k = 0; k < axes.size(); ++k) {
    const Expr& size = x.dim(axes[k]);
    const Expr step = clamp(steps[k], -kMaxTensorElements, kMaxTensorElements);
    op.expect(step != 0, "a step is 0");
    const auto from_front = [&](const Expr& position) {
      return select(position < 0, position + size, position);
    };
    const Expr last = select(step > 0, size, size - 1);
    const Expr start = min(max(from_front(starts[k]), 0), last);
    const Expr end = min(max(from_front(ends[k]), select(step > 0, 0, -1)), last);
    dims[axes[k]] = max(-floor_div(start - end, step), 0);
    origin[axes[k]] = start;
    stride[axes[k]] = step;
  }
  op.result(x.dtype(), dims, [&](Index i) {
    Exprs source;
    for (int64_t axis = 0; axis < x.rank(); ++axis) source.push_back(origin[axis] + i[axis] * stride[axis]);
    return x(source);
  });
}

// Where a position outside an axis of `size` elements reads from.
Expr padded_position(const std::string& mode, const Expr& position, const Expr& size) {
  if (mode == "edge") return clamp(position, 0, size - 1);
  if (mode == "wrap") return floor_mod(position, size);
  const Expr period = max(2 * (size - 1), 1);
  const Expr phase = floor_mod(position, period);
  return select(phase < size, phase, period - phase);
}

void pad(Definition& op) {
  const Buffer x = op.input(0);
  const std::string mode = choice(op.attributes(), "mode", {"constant", "reflect", "edge", "wrap"});
  const Exprs pads = op.integers(1);
  const Ints axes = chosen_axes(op, 3, x.rank(), x.rank());
  require(pads.size() == 2 * axes.size(), "it has {} pads for {} axes", pads.size(), axes.size());
  const bool has_value = op.has(2) && !product(op.input_like(2, x).dims()).is(0);
  const Expr value = has_value ? op.scalar(2, kAnyType) : constant_like(x, 0);

  // A negative pad crops, and does so first.
  Exprs dims = x.dims();
  Exprs kept = x.dims();
  Exprs before(x.rank(), 0);
  for (size_t k = 0; k < axes.size(); ++k) {
    const int64_t axis = axes[k];
    const Expr& after = pads[axes.size() + k];
    before[axis] = pads[k];
    op.checked_size(max(abs(pads[k]), abs(after)), "a pad");
    dims[axis] = x.dim(axis) + pads[k] + after;
    kept[axis] = x.dim(axis) + min(pads[k], 0) + min(after, 0);
    if (mode != "constant")
      op.expect(kept[axis] > 0 || dims[axis] == 0, "axis {} has nothing to repeat", axis);
  }
  op.result(x.dtype(), dims, [&](Index i) {
    Exprs source;
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      const Expr position = i[axis] - before[axis];
      const Expr cropped = max(-before[axis], 0);
      const bool is_plain = mode == "constant" || (before[axis].is(0) && same(dims[axis], x.dim(axis)));
      source.push_back(is_plain ? position : cropped + padded_position(mode, position - cropped, kept[axis]));
    }
    return mode == "constant" ? select(inside(source, x.dims()), x(source), value) : x(source);
  });
}

void center_crop_pad(Definition& op) {
  const Buffer x = op.input(0);
  const Exprs sizes = op.integers(1);
  const Ints axes = axes_in(x.rank(), op.attributes().ints("axes", axes_from(0, x.rank())));
  require(sizes.size() == axes.size(), "it has {} sizes for {} axes", sizes.size(), axes.size());
  Exprs dims = x.dims();
  for (size_t k = 0; k < axes.size(); ++k) dims[axes[k]] = sizes[k];
  op.result(x.dtype(), dims, [&](Index i) {
    Exprs source = i;
    for (const int64_t axis : axes) source[axis] = i[axis] + (x.dim(axis) - dims[axis]) / 2;
    return select(inside(source, x.dims()), x(source), constant_like(x, 0));
  });
}

void tile(Definition& op) {
  const Buffer x = op.input(0);
  Exprs dims = op.integers(1);
  require(std::ssize(dims) == x.rank(), "it has {} repeats for {} axes", dims.size(), x.rank());
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    dims[axis] = op.checked_size(dims[axis], "a repeat") * x.dim(axis);
  op.result(x.dtype(), dims, [&](Index i) {
    Exprs source;
    for (int64_t axis = 0; axis < x.rank(); ++axis) source.push_back(i[axis] % x.dim(axis));
    return x(source);
  });
}

void expand(Definition& op) {
  const Buffer x = op.input(0);
  op.result(x.dtype(), op.broadcast(x.dims(), op.integers(1)), [&](Index i) { return x.broadcast(i); });
}

// How DepthToSpace and SpaceToDepth spread a square block of pixels over channels.
struct Blocks {
  explicit Blocks(Definition& op)
      : size(op.checked_size(op.attributes().integer("blocksize"), "'blocksize'")),
        depth_first(choice(op.attributes(), "mode", {"DCR", "CRD"}) == "DCR") {
    op.expect(size > 0, "'blocksize' is 0");
  }

  // A channel, a row and a column in the order in which they make up a deep channel.
  Exprs ordered(const Expr& channel, const Expr& row, const Expr& column) const {
    return depth_first ? Exprs{row, column, channel} : Exprs{channel, row, column};
  }

  Expr size;
  bool depth_first;
};

void depth_to_space(Definition& op) {
  const Buffer x = op.input(0, kAnyType, 4);
  const Blocks blocks(op);
  const Expr& size = blocks.size;
  op.expect(x.dim(1) % (size * size) == 0, "{0} channels do not fill blocks of {1}x{1}", x.dim(1), size);
  const Expr channels = x.dim(1) / (size * size);
  op.result(x.dtype(), {x.dim(0), channels, x.dim(2) * size, x.dim(3) * size}, [&](Index i) {
    const Expr deep =
        ravel(blocks.ordered(i[1], i[2] % size, i[3] % size), blocks.ordered(channels, size, size));
    return x(i[0], deep, i[2] / size, i[3] / size);
  });
}

void space_to_depth(Definition& op) {
  const Buffer x = op.input(0, kAnyType, 4);
  const Blocks blocks(op);
  const Expr& size = blocks.size;
  op.expect(x.dim(2) % size == 0 && x.dim(3) % size == 0, "shape {0} does not divide into blocks of {1}x{1}",
            x.dims(), size);
  op.result(x.dtype(), {x.dim(0), x.dim(1) * size * size, x.dim(2) / size, x.dim(3) / size}, [&](Index i) {
    const Exprs parts = unravel(i[1], blocks.ordered(x.dim(1), size, size));
    const Exprs at = blocks.depth_first ? picked(parts, {2, 0, 1}) : parts;
    return x(i[0], at[0], i[2] * size + at[1], i[3] * size + at[2]);
  });
}

void trilu(Definition& op) {
  const Buffer x = op.input(0, kAnyType, at_least(2));
  const Expr diagonal = op.has(1) ? op.integer(1) : 0;
  const bool upper = op.attributes().flag("upper", true);
  op.result(x.dtype(), x.dims(), [&](Index i) {
    const Expr offset = i[x.rank() - 1] - i[x.rank() - 2];
    return select(upper ? offset >= diagonal : offset <= diagonal, x(i), constant_like(x, 0));
  });
}

void reverse_sequence(Definition& op) {
  const Buffer x = op.input(0, kAnyType, at_least(2));
  const Buffer lengths = op.input(1, kIntegers);
  const Ints axes =
      axes_in(2, {op.attributes().integer("batch_axis", 1), op.attributes().integer("time_axis", 0)});
  const int64_t batch = axes[0];
  const int64_t time = axes[1];
  op.expect_dims(lengths, {x.dim(batch)});
  op.result(x.dtype(), x.dims(), [&](Index i) {
    const Expr length = cast(kIndex, lengths(i[batch]));
    op.expect(length >= 0 && length <= x.dim(time), "sequence length {} is out of range for {} steps", length,
              x.dim(time));
    return x(with(i, time, select(i[time] < length, length - 1 - i[time], i[time])));
  });
}

}  // namespace

Operators movement_operators() {
  return {
      {"CenterCropPad", 2, "axes", center_crop_pad, only_input(1)},
      {"Concat", kVariadic, "axis", concat},
      {"DepthToSpace", 1, "blocksize mode", depth_to_space},
      {"Expand", 2, "", expand, only_input(1)},
      {"Pad", 4, "mode", pad, only_input(1) | only_input(3)},
      {"ReverseSequence", 2, "batch_axis time_axis", reverse_sequence},
      {"Slice", 5, "", slice, inputs_from(1)},
      {"SpaceToDepth", 1, "blocksize mode", space_to_depth},
      {"Split", 2, "axis num_outputs", split, only_input(1)},
      {"Tile", 2, "", tile, only_input(1)},
      {"Transpose", 1, "perm", transpose},
      {"Trilu", 2, "upper", trilu},
  };
}

}  // namespace vtakit::ops
