// Poolings, and the two operators that undo a sliding window.
#include <algorithm>

#include "compiler/ops/definitions/sliding_window.h"

namespace vtakit::ops {
namespace {

class Pooling {
 public:
  Pooling(Definition& op, const Buffer& x)
      : sliding_(op, window_of(op.graph(), op.node()), tail(x.dims(), 2), op.attributes().flag("ceil_mode")),
        dims_(joined(head(x.dims(), 2), sliding_.output_sizes())) {}

  const SlidingWindow& sliding() const { return sliding_; }
  const Exprs& dims() const { return dims_; }
  // The index in the padded input of a tap of the window for output `i`.
  Exprs at(Index i, Index tap) const { return joined(head(i, 2), sliding_.padded_position(tail(i, 2), tap)); }

 private:
  SlidingWindow sliding_;
  Exprs dims_;
};

// MaxPool's second output: the flat position of the first greatest element in each window.
Expr position_of_maximum(Definition& op, const Pooling& pooling, const Buffer& y, Index i) {
  const Buffer x = op.input(0);
  const Exprs sizes = tail(x.dims(), 2);
  const Expr first = op.builder().min(pooling.sliding().taps(), [&](Index tap) {
    const Exprs position = pooling.sliding().input_position(tail(i, 2), tap);
    const Expr wins = inside(position, sizes) && x(joined(head(i, 2), position)) == y(i);
    return select(wins, ravel(position, sizes), product(sizes) - 1);
  });
  const Expr plane = ravel(head(i, 2), head(x.dims(), 2)) * product(sizes);
  if (!op.attributes().flag("storage_order")) return plane + first;
  const Exprs position = unravel(first, sizes);
  return plane + ravel(Exprs(position.rbegin(), position.rend()), Exprs(sizes.rbegin(), sizes.rend()));
}

void max_pool(Definition& op) {
  const Buffer x = op.input(0, kNumbers, at_least(3));
  const Pooling pooling(op, x);
  const Buffer y = op.output(x.dtype(), pooling.dims());
  if (op.wants_kernel()) {
    const Buffer padded = pooling.sliding().pad(x, kernel::lowest(constant_like(x, 0).dtype()));
    op.builder().define(y, [&](Index i) {
      return op.builder().max(pooling.sliding().taps(),
                              [&](Index tap) { return padded(pooling.at(i, tap)); });
    });
  }
  op.result(kIndex, pooling.dims(), [&](Index i) { return position_of_maximum(op, pooling, y, i); });
}

// How many taps of the window at `output` an average counts: those in the input, or in it and its padding.
// Where a window hangs over the padding, ONNX's reference counts the overhang, and PyTorch and ONNX Runtime
// do not. We follow the reference for dilated windows only, which PyTorch does not have.
Expr counted_taps(const Window& window, const Exprs& sizes, Index output, bool with_padding) {
  if (with_padding && std::ranges::max(window.dilations) > 1) return product(kernel::to_exprs(window.kernel));
  Expr count = 1;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const Expr start = output[axis] * window.strides[axis] - window.pads_begin[axis];
    const auto taps_before = [&](const Expr& limit) {
      return min(ceil_div(max(limit - start, 0), Expr(window.dilations[axis])), window.kernel[axis]);
    };
    count = count * (with_padding ? taps_before(sizes[axis] + window.pads_end[axis])
                                  : taps_before(sizes[axis]) - taps_before(0));
  }
  return count;
}

void average_pool(Definition& op) {
  const Buffer x = op.input(0, kFloats, at_least(3));
  const Pooling pooling(op, x);
  const Buffer y = op.output(x.dtype(), pooling.dims());
  if (!op.wants_kernel()) return;
  KernelBuilder& b = op.builder();
  const SlidingWindow& sliding = pooling.sliding();
  const Buffer padded = sliding.pad(x, constant_like(x, 0));
  const bool with_padding = op.attributes().flag("count_include_pad");
  const DType real = constant_like(x, 0).dtype();
  Buffer counts;
  if (padded != x && (!with_padding || op.attributes().flag("ceil_mode"))) {
    counts = b.compute("counts", sliding.output_sizes(), [&](Index at) {
      return cast(real, counted_taps(sliding.window(), tail(x.dims(), 2), at, with_padding));
    });
  }
  b.define(y, [&](Index i) {
    const Expr total = b.sum(sliding.taps(), [&](Index tap) { return padded(pooling.at(i, tap)); });
    return total / (counts.defined() ? counts(tail(i, 2)) : product(sliding.taps()));
  });
}

void lp_pool(Definition& op) {
  const Buffer x = op.input(0, kFloats, at_least(3));
  const Pooling pooling(op, x);
  const auto p = static_cast<double>(op.attributes().integer("p", 2));
  const Buffer y = op.output(x.dtype(), pooling.dims());
  if (!op.wants_kernel()) return;
  KernelBuilder& b = op.builder();
  const Buffer powers =
      pooling.sliding().pad(x, [&](Index i) { return pow(abs(x(i)), p); }, constant_like(x, 0));
  b.define(y, [&](Index i) {
    return pow(b.sum(pooling.sliding().taps(), [&](Index tap) { return powers(pooling.at(i, tap)); }), 1 / p);
  });
}

void max_unpool(Definition& op) {
  const Buffer x = op.input(0, kNumbers, at_least(3));
  const Buffer indices = op.input(1, kIntegers);
  op.expect_dims(indices, x.dims());
  const Window window = window_of(op.graph(), op.node());
  Exprs implied = head(x.dims(), 2);
  for (size_t axis = 0; axis < window.kernel.size(); ++axis) {
    implied.push_back((x.dim(axis + 2) - 1) * window.strides[axis] + window.kernel[axis] -
                      window.pads_begin[axis] - window.pads_end[axis]);
  }
  const Exprs dims = op.has(2) ? op.integers(2) : implied;
  require(dims.size() == implied.size(), "its output shape has {} axes, not {}", dims.size(), implied.size());
  const Buffer y = op.output(x.dtype(), dims);
  if (!op.wants_kernel()) return;
  KernelBuilder& b = op.builder();
  b.define(y, [&](Index) { return constant_like(x, 0); });
  b.for_range(0, product(x.dims()), [&](const Expr& k) {
    const Expr position = cast(kIndex, indices.flat(k));
    op.expect(inside({position}, {product(y.dims())}), "index {} is out of range for {} elements", position,
              product(y.dims()));
    b.store(y, unravel(position, y.dims()), x.flat(k));
  });
}

void col_to_im(Definition& op) {
  const Buffer x = op.input(0, kNumbers, 3);
  const Exprs sizes = op.integers(1);
  const Window window = window_with(op.constant_integers(2), op.attributes());
  require(window.kernel.size() == sizes.size(), "its image and block shapes differ in length");
  const SlidingWindow sliding(op, window, sizes);
  const Expr taps = product(sliding.taps());
  op.expect(x.dim(1) % taps == 0 && x.dim(2) == product(sliding.output_sizes()),
            "shape {} does not hold {} blocks of {}", x.dims(), sliding.output_sizes(), sliding.taps());
  op.result(x.dtype(), joined({x.dim(0), x.dim(1) / taps}, sizes), [&](Index i) {
    return op.builder().sum(sliding.taps(), [&](Index tap) {
      Exprs block;
      Expr lands = true;
      for (size_t axis = 0; axis < sizes.size(); ++axis) {
        const Expr start = i[axis + 2] + window.pads_begin[axis] - tap[axis] * window.dilations[axis];
        lands = lands && start % window.strides[axis] == 0;
        block.push_back(start / window.strides[axis]);
      }
      const Expr value =
          x(i[0], i[1] * taps + ravel(tap, sliding.taps()), ravel(block, sliding.output_sizes()));
      return select(lands && inside(block, sliding.output_sizes()), value, 0);
    });
  });
}

}  // namespace

Operators pooling_operators() {
  return {
      {"AveragePool", 1, "ceil_mode count_include_pad dilations kernel_shape pads strides", average_pool},
      {"Col2Im", 3, "dilations pads strides", col_to_im, inputs_from(1)},
      {"LpPool", 1, "ceil_mode dilations kernel_shape p pads strides", lp_pool},
      {"MaxPool", 1, "ceil_mode dilations kernel_shape pads storage_order strides", max_pool},
      {"MaxUnpool", 3, "kernel_shape pads strides", max_unpool, only_input(2)},
  };
}

}  // namespace vtakit::ops
