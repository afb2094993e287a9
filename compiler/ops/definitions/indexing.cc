// Operators that read or write where a tensor of indices says.
#include "compiler/ops/definition.h"

namespace vtakit::ops {
namespace {

// The position that an element of input 1 names on an axis of `size`. A negative index counts from the end.
Expr position_of(Definition& op, const Expr& element, const Expr& size) {
  const Expr index = cast(kIndex, element);
  op.expect(index >= -size && index < size, "index {} is out of range for an axis of size {}", index, size);
  return select(index < 0, index + size, index);
}

void gather(Definition& op) {
  const Buffer x = op.input(0, kAnyType, at_least(1));
  const Buffer indices = op.input(1, kIntegers);
  const int64_t axis = axis_in(x.rank(), op.attributes().integer("axis", 0));
  const Buffer y =
      op.output(x.dtype(), joined(head(x.dims(), axis), indices.dims(), tail(x.dims(), axis + 1)));
  const Expr single = product(indices.dims()).is(1) ? position_of(op, op.integer(1), x.dim(axis)) : Expr();
  if (!op.wants_kernel()) return;

  // A stage of its own, so that each index is checked once.
  Buffer positions;
  if (!single.defined()) {
    positions = op.builder().compute("positions", indices.dims(),
                                     [&](Index i) { return position_of(op, indices(i), x.dim(axis)); });
  }
  op.builder().define(y, [&](Index i) {
    const Expr position = single.defined() ? single : positions(tail(head(i, axis + indices.rank()), axis));
    return x(joined(head(i, axis), {position}, tail(i, axis + indices.rank())));
  });
}

// Checks the indices of GatherElements or ScatterElements, and returns the axis that they index.
int64_t element_axis(Definition& op, const Buffer& x, const Buffer& indices) {
  const int64_t axis = axis_in(x.rank(), op.attributes().integer("axis", 0));
  for (int64_t other = 0; other < x.rank(); ++other) {
    if (other == axis) continue;
    op.expect(indices.dim(other) <= x.dim(other), "indices of shape {} reach past data of shape {}",
              indices.dims(), x.dims());
  }
  return axis;
}

void gather_elements(Definition& op) {
  const Buffer x = op.input(0, kAnyType, at_least(1));
  const Buffer indices = op.input(1, kIntegers, x.rank());
  const int64_t axis = element_axis(op, x, indices);
  op.result(x.dtype(), indices.dims(),
            [&](Index i) { return x(with(i, axis, position_of(op, indices(i), x.dim(axis)))); });
}

// The indices of GatherND and ScatterND: each row along their last axis addresses a block of the data.
class BlockIndices {
 public:
  BlockIndices(Definition& op, int64_t batch_axes)
      : op_(op),
        data_(op.input(0, kAnyType, at_least(1))),
        indices_(op.input(1, kIntegers, at_least(1))),
        batch_axes_(batch_axes),
        row_axes_(indices_.rank() - 1) {
    require(batch_axes >= 0 && batch_axes <= row_axes_, "'batch_dims' is {}, with indices of {} axes",
            batch_axes, indices_.rank());
    const Expr& length = indices_.dim(row_axes_);
    if (!length.is_constant() || batch_axes + length.as_int() > data_.rank()) {
      fail("indices of shape {} do not address data of shape {}", shown(indices_.dims()),
           shown(data_.dims()));
    }
    row_length_ = length.as_int();
    op.expect_dims(indices_, joined(head(data_.dims(), batch_axes), tail(indices_.dims(), batch_axes)));
  }

  // Of all the blocks together.
  Exprs dims() const {
    return joined(head(indices_.dims(), row_axes_), tail(data_.dims(), batch_axes_ + row_length_));
  }

  // Where in the data an element of those blocks lies.
  Exprs locate(Index i) const {
    Exprs place = head(i, batch_axes_);
    for (int64_t k = 0; k < row_length_; ++k) {
      place.push_back(
          position_of(op_, indices_(joined(head(i, row_axes_), {k})), data_.dim(batch_axes_ + k)));
    }
    return joined(place, tail(i, row_axes_));
  }

 private:
  Definition& op_;
  Buffer data_;
  Buffer indices_;
  int64_t batch_axes_;
  int64_t row_axes_;
  int64_t row_length_ = 0;
};

void gather_nd(Definition& op) {
  const BlockIndices blocks(op, op.attributes().integer("batch_dims", 0));
  const Buffer x = op.input(0);
  op.result(x.dtype(), blocks.dims(), [&](Index i) { return x(blocks.locate(i)); });
}

// The element that was there counts as one of those averaged.
void scatter_means(Definition& op, const Buffer& y, const std::function<Exprs(Index)>& locate) {
  KernelBuilder& b = op.builder();
  const Buffer x = op.input(0, kNumbers);
  const Buffer updates = op.input(2);
  const DType wide = is_float(x.dtype()) ? DType::kFloat64 : kIndex;
  const Buffer totals = b.compute("totals", x.dims(), [&](Index i) { return cast(wide, x(i)); });
  const Buffer counts = b.compute("counts", x.dims(), [](Index) { return Expr(1); });
  b.for_range(0, product(updates.dims()), [&](const Expr& position) {
    const Exprs place = locate(unravel(position, updates.dims()));
    b.store(totals, place, totals(place) + cast(wide, updates.flat(position)));
    b.store(counts, place, counts(place) + 1);
  });
  b.define(y,
           [&](Index i) { return is_float(wide) ? totals(i) / counts(i) : floor_div(totals(i), counts(i)); });
}

// Copies input 0, then merges each element of input 2 into the place that `locate` gives, in order.
void scatter(Definition& op, const Exprs& update_dims, const std::function<Exprs(Index)>& locate) {
  const Buffer x = op.input(0);
  const Buffer updates = op.input_like(2, x);
  op.expect_dims(updates, update_dims);
  const std::string reduction =
      choice(op.attributes(), "reduction", {"none", "add", "mul", "max", "min", "mean"});
  const auto merged = [&](const Expr& old, const Expr& update) {
    if (reduction == "add") return x.dtype() == DType::kBool ? old | update : old + update;
    if (reduction == "mul") return x.dtype() == DType::kBool ? old & update : old * update;
    if (reduction == "max") return max(old, update);
    return reduction == "min" ? min(old, update) : update;
  };
  const Buffer y = op.output(x.dtype(), x.dims());
  if (!op.wants_kernel()) return;
  if (reduction == "mean") return scatter_means(op, y, locate);
  KernelBuilder& b = op.builder();
  b.define(y, [&](Index i) { return x(i); });
  b.for_range(0, product(updates.dims()), [&](const Expr& position) {
    const Exprs place = locate(unravel(position, updates.dims()));
    b.store(y, place, merged(y(place), updates.flat(position)));
  });
}

void scatter_elements(Definition& op) {
  const Buffer x = op.input(0, kAnyType, at_least(1));
  const Buffer indices = op.input(1, kIntegers, x.rank());
  const int64_t axis = element_axis(op, x, indices);
  scatter(op, indices.dims(),
          [&](Index i) { return with(i, axis, position_of(op, indices(i), x.dim(axis))); });
}

void scatter_nd(Definition& op) {
  const BlockIndices blocks(op, 0);
  scatter(op, blocks.dims(), [&](Index i) { return blocks.locate(i); });
}

}  // namespace

Operators indexing_operators() {
  return {
      {"Gather", 2, "axis", gather},
      {"GatherElements", 2, "axis", gather_elements},
      {"GatherND", 2, "batch_dims", gather_nd},
      {"ScatterElements", 3, "axis reduction", scatter_elements},
      {"ScatterND", 3, "reduction", scatter_nd},
  };
}

}  // namespace vtakit::ops
