#include "compiler/ops/definitions/sliding_window.h"

#include <algorithm>

namespace vtakit::ops {
namespace {

Ints checked_list(std::string_view name, Ints values, size_t count, int64_t least) {
  require(values.size() == count, "'{}' has {} values, and must have {}", name, values.size(), count);
  for (const int64_t value : values) {
    require(value >= least && value < kMaxTensorElements, "'{}' holds {}, which is out of range", name,
            value);
  }
  return values;
}

}  // namespace

Window window_with(Ints kernel, const Attributes& attributes) {
  const size_t rank = kernel.size();
  // A transposed convolution crops by its pads, and may be asked for a larger output than they leave.
  const Ints pads =
      checked_list("pads", attributes.ints("pads", Ints(2 * rank, 0)), 2 * rank, -kMaxTensorElements);
  return {.kernel = checked_list("kernel_shape", std::move(kernel), rank, 1),
          .strides = checked_list("strides", attributes.ints("strides", Ints(rank, 1)), rank, 1),
          .dilations = checked_list("dilations", attributes.ints("dilations", Ints(rank, 1)), rank, 1),
          .pads_begin = {pads.begin(), pads.begin() + std::ssize(pads) / 2},
          .pads_end = {pads.begin() + std::ssize(pads) / 2, pads.end()}};
}

Window window_of(const Graph& graph, const Node& node) {
  require(node.input(0) != kNoValue, "input 0 is missing");
  const TensorType& x = graph.type(node.inputs[0]);
  Ints kernel;
  if (node.op.find("Conv") == std::string::npos) {
    kernel = node.attributes.ints("kernel_shape");
  } else {
    require(node.input(1) != kNoValue && graph.type(node.inputs[1]).rank() > 2,
            "it has no weights of 3 or more axes");
    const Shape& weights = graph.type(node.inputs[1]).shape;
    kernel.assign(weights.begin() + 2, weights.end());
    require(node.attributes.ints("kernel_shape", kernel) == kernel,
            "'kernel_shape' differs from its weights' shape");
  }
  if (std::ssize(kernel) != x.rank() - 2) {
    fail("a window of {} does not fit an input of {}", format_shape(kernel), to_string(x));
  }
  return window_with(std::move(kernel), node.attributes);
}

int64_t span_of(const Window& window, size_t axis) {
  return (window.kernel[axis] - 1) * window.dilations[axis] + 1;
}

SlidingWindow::SlidingWindow(Definition& op, Window window, Exprs input_sizes, bool ceil_mode)
    : op_(op), window_(std::move(window)), input_sizes_(std::move(input_sizes)) {
  for (size_t axis = 0; axis < input_sizes_.size(); ++axis) {
    require(window_.pads_begin[axis] >= 0 && window_.pads_end[axis] >= 0, "'pads' holds a negative value");
    const int64_t stride = window_.strides[axis];
    const Expr end = input_sizes_[axis] + window_.pads_begin[axis];
    const Expr slack = end + window_.pads_end[axis] - span_of(window_, axis) + (ceil_mode ? stride - 1 : 0);
    op.expect(slack >= 0, "a window that spans {} does not fit a size of {} with its padding",
              span_of(window_, axis), input_sizes_[axis]);
    const Expr last = slack / stride;
    output_sizes_.push_back(select(ceil_mode && last * stride >= end, last, last + 1));
  }
}

Exprs SlidingWindow::padded_position(Index output, Index tap) const {
  Exprs position;
  for (size_t axis = 0; axis < output.size(); ++axis) {
    position.push_back(output[axis] * window_.strides[axis] + tap[axis] * window_.dilations[axis]);
  }
  return position;
}

Exprs SlidingWindow::input_position(Index output, Index tap) const {
  Exprs position = padded_position(output, tap);
  for (size_t axis = 0; axis < position.size(); ++axis)
    position[axis] = position[axis] - window_.pads_begin[axis];
  return position;
}

Exprs SlidingWindow::padded_sizes() const {
  Exprs sizes;
  for (size_t axis = 0; axis < output_sizes_.size(); ++axis) {
    sizes.push_back((output_sizes_[axis] - 1) * window_.strides[axis] + span_of(window_, axis));
  }
  return sizes;
}

Buffer SlidingWindow::pad(const Buffer& x, const Formula& element, const Expr& fill) const {
  return op_.builder().compute("padded", joined(head(x.dims(), 2), padded_sizes()), [&](Index i) {
    Exprs source = i;
    for (size_t axis = 2; axis < i.size(); ++axis) source[axis] = i[axis] - window_.pads_begin[axis - 2];
    return select(inside(tail(source, 2), input_sizes_), element(source), fill);
  });
}

Buffer SlidingWindow::pad(const Buffer& x, const Expr& fill) const {
  const Exprs reach = padded_sizes();
  for (size_t axis = 0; axis < reach.size(); ++axis) {
    if (window_.pads_begin[axis] > 0 || !(reach[axis] <= input_sizes_[axis]).is(1)) return pad(x, x, fill);
  }
  return x;
}

}  // namespace vtakit::ops
