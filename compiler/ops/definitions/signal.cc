// Fourier transforms, their windows, and the mel filter bank. All compute in float64.
#include <numbers>

#include "compiler/ops/definition.h"

namespace vtakit::ops {
namespace {

Expr cosine_of_turns(const Expr& turns) {
  return kernel::apply(kernel::Op::kCos, {turns * (2 * std::numbers::pi)});
}

DType output_type(const Definition& op) { return dtype_named(op.attributes().integer("output_datatype", 1)); }

// a0 - a1 cos(t) + a2 cos(2t)
void cosine_window(Definition& op, double a0, double a1, double a2) {
  const Expr size = op.integer(0);
  const Expr period = real(op.attributes().flag("periodic", true) ? size : size - 1);
  op.result(output_type(op), {size}, [&](Index i) {
    return a0 - a1 * cosine_of_turns(real(i[0]) / period) + a2 * cosine_of_turns(2 * real(i[0]) / period);
  });
}

void hamming_window(Definition& op) {
  cosine_window(op, op.attributes().real("alpha", 0.54), op.attributes().real("beta", 0.46), 0);
}

// A direct transform of `length` points, with a table of its roots of unity.
class Fourier {
 public:
  // Reads part 0 (real) or 1 (imaginary) of a point.
  using Signal = std::function<Expr(const Expr& point, int64_t part)>;

  // `length` may use only constants and sizes.
  Fourier(KernelBuilder& b, const Expr& length, bool inverse)
      : b_(b), length_(length), roots_(b.compute("roots", {length, 2}, [&](Index i) {
          const Expr turns = real(i[0]) / real(length);
          return cosine_of_turns(select(i[1] == 0, turns, turns + (inverse ? -0.25 : 0.25)));
        })) {}

  Expr bin(const Expr& frequency, const Expr& part, const Expr& points, const Signal& signal) const {
    return b_.sum({points}, [&](Index n) {
      const Expr root = n[0] * frequency % length_;
      return real(signal(n[0], 0)) * roots_(root, part) +
             real(signal(n[0], 1)) * select(part == 0, -roots_(root, 1), roots_(root, 0));
    });
  }

 private:
  KernelBuilder& b_;
  Expr length_;
  Buffer roots_;
};

// The last axis of a signal holds its real part, or both parts.
Buffer signal_input(Definition& op, Rank rank) {
  Buffer x = op.input(0, kFloats, rank);
  op.expect(x.dims().back() == 1 || x.dims().back() == 2, "its last axis has size {}, and must have 1 or 2",
            x.dims().back());
  return x;
}

Expr part_of(const Buffer& x, Index point, int64_t part) {
  return select(part < x.dims().back(), x(joined(point, {part})), 0);
}

void dft(Definition& op) {
  const Buffer x = signal_input(op, at_least(2));
  const int64_t axis = axis_in(x.rank(), op.has(2) ? op.constant_integer(2) : -2);
  require(axis < x.rank() - 1, "axis {} holds the parts of its complex numbers", axis);
  const bool inverse = op.attributes().flag("inverse");
  const bool one_sided = op.attributes().flag("onesided");
  // A one-sided inverse takes half a spectrum, whose other half mirrors it, to a real signal.
  const bool from_half = inverse && one_sided;
  const Expr length = op.has(1) ? op.constant_integer(1) : from_half ? 2 * (x.dim(axis) - 1) : x.dim(axis);
  op.expect(op.checked_size(length, "its length") > 0, "its length is 0");
  const Exprs dims = with(with(x.dims(), axis, one_sided && !inverse ? length / 2 + 1 : length), x.rank() - 1,
                          from_half ? 1 : 2);
  const Buffer y = op.output(x.dtype(), dims);
  if (!op.wants_kernel()) return;
  const Fourier fourier(op.builder(), length, inverse);
  op.builder().define(y, [&](Index i) {
    const Expr points = min(x.dim(axis), from_half ? length / 2 + 1 : length);
    const Expr sum = fourier.bin(i[axis], i.back(), points, [&](const Expr& n, int64_t part) {
      const Expr value = part_of(x, with(head(i, x.rank() - 1), axis, n), part);
      return select(from_half && n > 0 && 2 * n < length, 2 * value, value);
    });
    return inverse ? sum / length : sum;
  });
}

void stft(Definition& op) {
  const Buffer x = signal_input(op, 3);
  const Expr step = op.integer(1);
  const Buffer window = op.has(2) ? op.input(2, kFloats, 1) : Buffer();
  const Expr length = window.defined() ? window.dim(0) : op.has(3) ? op.constant_integer(3) : x.dim(1);
  if (op.has(3)) op.expect(op.integer(3) == length, "its frame length differs from its window's {}", length);
  op.expect(step > 0 && length > 0 && length <= x.dim(1),
            "frames of {} in steps of {} do not fit a signal of {}", length, step, x.dim(1));
  const Expr bins = op.attributes().flag("onesided", true) ? length / 2 + 1 : length;
  const Buffer y = op.output(x.dtype(), {x.dim(0), (x.dim(1) - length) / step + 1, bins, 2});
  if (!op.wants_kernel()) return;
  const Fourier fourier(op.builder(), length, false);
  op.builder().define(y, [&](Index i) {
    return fourier.bin(i[2], i[3], length, [&](const Expr& n, int64_t part) {
      const Expr value = part_of(x, {i[0], i[1] * step + n}, part);
      return window.defined() ? value * window(n) : value;
    });
  });
}

void mel_weight_matrix(Definition& op) {
  const Expr bands = op.integer(0);
  const Expr length = op.integer(1);
  const Expr rate = op.integer(2);
  const auto mel_of = [&](int position) { return log(1 + real(op.scalar(position, kFloats)) / 700); };
  const Expr low = mel_of(3);
  const Expr high = mel_of(4);
  // The bin at the kth of the points that the triangles' corners lie on.
  const auto corner = [&](const Expr& k) {
    const Expr hertz = 700 * (exp(low + (high - low) * real(k) / real(bands + 2)) - 1);
    return floor(real(length + 1) * hertz / real(rate));
  };
  op.result(output_type(op), {length / 2 + 1, bands}, [&](Index i) {
    const Expr bin = real(i[0]);
    const Expr peak = corner(i[1] + 1);
    const Expr foot = select(bin < peak, corner(i[1]), corner(i[1] + 2));
    return select(bin == peak, 1, select(foot == peak, 0, max((bin - foot) / (peak - foot), 0)));
  });
}

}  // namespace

Operators signal_operators() {
  constexpr std::string_view kWindow = "output_datatype periodic";
  return {
      {"BlackmanWindow", 1, kWindow, [](Definition& op) { cosine_window(op, 0.42, 0.5, 0.08); },
       only_input(0)},
      {"DFT", 3, "inverse onesided", dft, inputs_from(1)},
      {"HammingWindow", 1, "alpha beta output_datatype periodic", hamming_window, only_input(0)},
      {"HannWindow", 1, kWindow, [](Definition& op) { cosine_window(op, 0.5, 0.5, 0); }, only_input(0)},
      {"MelWeightMatrix", 5, "output_datatype", mel_weight_matrix, only_input(0) | only_input(1)},
      {"STFT", 4, "onesided", stft, only_input(1) | only_input(3)},
  };
}

}  // namespace vtakit::ops
