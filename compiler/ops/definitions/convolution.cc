// Convolutions: plain, integer and transposed.
#include "compiler/ops/definitions/sliding_window.h"
#include "support/integers.h"

namespace vtakit::ops {
namespace {

int64_t groups_of(const Definition& op) {
  const int64_t groups = op.attributes().integer("group", 1);
  require(groups > 0 && groups < kMaxTensorElements, "'group' is {}, which is out of range", groups);
  return groups;
}

// The shapes of a convolution of input 0 with input 1.
class Convolution {
 public:
  explicit Convolution(Definition& op)
      : op_(op),
        x_(op.input(0, kNumbers, at_least(3))),
        w_(op.input(1, kNumbers, x_.rank())),
        groups_(groups_of(op)),
        sliding_(op, window_of(op.graph(), op.node()), tail(x_.dims(), 2)) {
    op.expect(x_.dim(1) == w_.dim(1) * groups_ && w_.dim(0) % groups_ == 0,
              "weights of shape {} in {} groups do not fit an input of shape {}", w_.dims(), groups_,
              x_.dims());
    op.count_multiply_adds(joined(dims(), tail(w_.dims(), 1)));
  }

  const SlidingWindow& sliding() const { return sliding_; }
  Exprs dims() const { return joined({x_.dim(0), w_.dim(0)}, sliding_.output_sizes()); }

  Expr dot(Index i, const Buffer& padded, const Formula& weight) const {
    const Expr first_channel = groups_ == 1 ? 0 : i[1] / (w_.dim(0) / groups_) * w_.dim(1);
    return op_.builder().sum(tail(w_.dims(), 1), [&](Index r) {
      const Exprs position = sliding_.padded_position(tail(i, 2), tail(r, 1));
      return padded(joined({i[0], first_channel + r[0]}, position)) * weight(joined({i[1]}, r));
    });
  }

 private:
  Definition& op_;
  Buffer x_;
  Buffer w_;
  int64_t groups_;
  SlidingWindow sliding_;
};

void conv(Definition& op) {
  const Convolution convolution(op);
  const Buffer x = op.input(0, kFloats);
  const Buffer w = op.input_like(1, x);
  const Buffer bias = op.optional_input(2, x, {w.dim(0)});
  const Buffer y = op.output(x.dtype(), convolution.dims());
  if (!op.wants_kernel()) return;
  const Buffer padded = convolution.sliding().pad(x, constant_like(x, 0));
  op.builder().define(y, [&](Index i) {
    const Expr dot = convolution.dot(i, padded, w);
    return bias.defined() ? dot + bias(i[1]) : dot;
  });
}

void conv_integer(Definition& op) {
  const Convolution convolution(op);
  const Buffer x = op.input(0, kBytes);
  const Buffer w = op.input(1, kBytes);
  if (op.has(2)) op.input_like(2, x);
  const Expr x_zero = op.has(2) ? op.scalar(2, kBytes) : 0;
  const Buffer w_zero = op.has(3) ? op.input_like(3, w, {0, 1}) : Buffer();
  if (w_zero.defined()) op.expect_broadcasts_to(w_zero, {w.dim(0)});
  const Buffer y = op.output(DType::kInt32, convolution.dims());
  if (!op.wants_kernel()) return;
  const auto wide = [](const Expr& value) { return cast(DType::kInt32, value); };
  const Buffer padded =
      convolution.sliding().pad(x, [&](Index i) { return wide(x(i)) - wide(x_zero); }, wide(0));
  const Formula weight = [&](Index i) {
    return w_zero.defined() ? wide(w(i)) - wide(w_zero.broadcast({i[0]})) : wide(w(i));
  };
  op.builder().define(y, [&](Index i) { return convolution.dot(i, padded, weight); });
}

// Position p of the uncropped output is q * stride + phase. Only the taps phase + j * stride reach it, each
// from input position q - j. So every phase is a small plain convolution, and no product with a zero is
// formed.
class TransposedConvolution {
 public:
  TransposedConvolution(Definition& op, Window window)
      : b_(op.builder()),
        x_(op.input(0)),
        w_(op.input(1)),
        groups_(groups_of(op)),
        window_(std::move(window)) {
    for (size_t axis = 0; axis < window_.kernel.size(); ++axis) {
      taps_.push_back(ceil_div(span_of(window_, axis), window_.strides[axis]));
    }
  }

  // Writes the stages, and returns what reads the result at an index of the output.
  Formula compute() const {
    const Buffer phases = compute_phases();
    return [phases, window = window_](Index i) {
      Exprs steps;
      Exprs phase;
      for (size_t axis = 0; axis < window.strides.size(); ++axis) {
        const Expr position = i[axis + 2] + window.pads_begin[axis];
        steps.push_back(floor_div(position, window.strides[axis]));
        phase.push_back(floor_mod(position, window.strides[axis]));
      }
      const Exprs reach = tail(head(phases.dims(), std::ssize(i)), 2);
      return select(inside(steps, reach), phases(joined(head(i, 2), steps, phase)), 0);
    };
  }

 private:
  Buffer compute_phases() const {
    const int64_t rank = std::ssize(taps_);
    const Buffer padded = padded_input();
    const Buffer weights = spread_weights();
    Exprs steps;
    for (int64_t axis = 0; axis < rank; ++axis) steps.push_back(x_.dim(axis + 2) + taps_[axis] - 1);
    const Exprs dims = joined({x_.dim(0), w_.dim(1) * groups_}, steps, kernel::to_exprs(window_.strides));
    const Expr group_size = x_.dim(1) / groups_;
    return b_.compute("phases", dims, [&](Index i) {
      return b_.sum(joined({group_size}, kernel::to_exprs(taps_)), [&](Index r) {
        const Expr channel = i[1] / w_.dim(1) * group_size + r[0];
        Exprs source{i[0], channel};
        Exprs tap{channel, i[1] % w_.dim(1)};
        for (int64_t axis = 0; axis < rank; ++axis) {
          source.push_back(i[axis + 2] + r[axis + 1]);
          tap.push_back(i[axis + 2 + rank] + (taps_[axis] - 1 - r[axis + 1]) * window_.strides[axis]);
        }
        return padded(source) * weights(tap);
      });
    });
  }

  Buffer padded_input() const {
    if (product(kernel::to_exprs(taps_)).is(1)) return x_;
    Exprs dims = x_.dims();
    for (size_t axis = 0; axis < taps_.size(); ++axis)
      dims[axis + 2] = dims[axis + 2] + 2 * (taps_[axis] - 1);
    return b_.compute("padded", dims, [&](Index i) {
      Exprs source = i;
      for (size_t axis = 0; axis < taps_.size(); ++axis) source[axis + 2] = i[axis + 2] - (taps_[axis] - 1);
      return select(inside(source, x_.dims()), x_(source), 0);
    });
  }

  // The weights with zeros between dilated taps, and after them up to a whole number of strides.
  Buffer spread_weights() const {
    Ints sizes = taps_;
    for (size_t axis = 0; axis < sizes.size(); ++axis) sizes[axis] *= window_.strides[axis];
    if (sizes == window_.kernel) return w_;
    return b_.compute("weights", joined(head(w_.dims(), 2), kernel::to_exprs(sizes)), [&](Index i) {
      Exprs tap = i;
      Expr is_tap = true;
      for (size_t axis = 0; axis < sizes.size(); ++axis) {
        tap[axis + 2] = i[axis + 2] / window_.dilations[axis];
        is_tap = is_tap && i[axis + 2] % window_.dilations[axis] == 0;
      }
      return select(is_tap && inside(tap, w_.dims()), w_(tap), 0);
    });
  }

  KernelBuilder& b_;
  Buffer x_;
  Buffer w_;
  int64_t groups_;
  Window window_;
  Ints taps_;  // That reach one output element, along each axis.
};

void conv_transpose(Definition& op) {
  const Buffer x = op.input(0, kFloats, at_least(3));
  const Buffer w = op.input_like(1, x, x.rank());
  const Window window = window_of(op.graph(), op.node());
  const int64_t groups = groups_of(op);
  op.expect(x.dim(1) == w.dim(0) && x.dim(1) % groups == 0,
            "weights of shape {} in {} groups do not fit an input of shape {}", w.dims(), groups, x.dims());
  const Ints extra = op.attributes().ints("output_padding", Ints(x.rank() - 2, 0));
  require(std::ssize(extra) == x.rank() - 2, "'output_padding' has {} values, not {}", extra.size(),
          x.rank() - 2);
  Exprs dims{x.dim(0), w.dim(1) * groups};
  for (size_t axis = 0; axis < extra.size(); ++axis) {
    const Expr whole =
        (x.dim(axis + 2) - 1) * window.strides[axis] + op.checked_size(span_of(window, axis), "a span");
    dims.push_back(whole + op.checked_size(extra[axis], "'output_padding'") - window.pads_begin[axis] -
                   window.pads_end[axis]);
  }
  const Buffer bias = op.optional_input(2, x, {dims[1]});
  op.count_multiply_adds(joined(x.dims(), tail(w.dims(), 1)));
  const Buffer y = op.output(x.dtype(), dims);
  if (!op.wants_kernel()) return;
  const Formula dot = TransposedConvolution(op, window).compute();
  op.builder().define(y, [&](Index i) { return bias.defined() ? dot(i) + bias(i[1]) : dot(i); });
}

}  // namespace

Operators convolution_operators() {
  return {
      {"Conv", 3, "dilations group kernel_shape pads strides", conv},
      {"ConvInteger", 4, "dilations group kernel_shape pads strides", conv_integer},
      {"ConvTranspose", 3, "dilations group kernel_shape output_padding pads strides", conv_transpose},
  };
}

}  // namespace vtakit::ops
