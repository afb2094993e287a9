// The discrete Fourier transform, of any length, in float64.
#pragma once

#include <functional>

#include "compiler/ops/definition.h"

namespace vtakit::ops {

struct Complex {
  Expr re;
  Expr im;
};

// The sizes may use only constants and the kernel's sizes.
struct FourierTransform {
  Exprs rows;  // Each index below these is one signal.
  Expr length;
  Expr bins;     // How many frequencies are wanted, from 0 up.
  bool inverse;  // It is not divided by the length.
  std::function<Complex(Index row, const Expr& point)> signal;
};

// cos(2 pi turns)
Expr cosine_of_turns(const Expr& turns);

// A temporary of rows... x bins x 2, computed in time n log n.
Buffer spectrum_of(KernelBuilder& b, const FourierTransform& transform);

}  // namespace vtakit::ops
