// A window that slides over the spatial axes of an N x C x ... tensor: what convolutions and poolings share.
#pragma once

#include "compiler/ops/definition.h"
#include "compiler/ops/operators.h"

namespace vtakit::ops {

// The window of this size, with the strides, dilations and pads that `attributes` give.
Window window_with(Ints kernel, const Attributes& attributes);

// The elements from a window's first tap to its last.
int64_t span_of(const Window& window, size_t axis);

class SlidingWindow {
 public:
  // With `ceil_mode`, a last window may hang over the padding, if it starts before the input's end.
  SlidingWindow(Definition& op, Window window, Exprs input_sizes, bool ceil_mode = false);

  const Window& window() const { return window_; }
  // These three are spatial only.
  const Exprs& output_sizes() const { return output_sizes_; }
  Exprs taps() const { return kernel::to_exprs(window_.kernel); }
  // Where a tap of the window at `output` lies in the padded input, and in the input itself.
  Exprs padded_position(Index output, Index tap) const;
  Exprs input_position(Index output, Index tap) const;

  // A stage that holds `element` of each index of `x`, with `fill` around it as far as the windows reach.
  Buffer pad(const Buffer& x, const Formula& element, const Expr& fill) const;
  // The same for the elements of `x` themselves, which is `x` if no window leaves it.
  Buffer pad(const Buffer& x, const Expr& fill) const;

 private:
  Exprs padded_sizes() const;

  Definition& op_;
  Window window_;
  Exprs input_sizes_;
  Exprs output_sizes_;
};

}  // namespace vtakit::ops
