// Fourier transforms, their windows, and the mel filter bank. All compute in float64.
#include "compiler/ops/definition.h"
#include "compiler/ops/definitions/fourier.h"

namespace vtakit::ops {
namespace {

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

// The last axis of a signal holds its real part, or both parts.
Buffer signal_input(Definition& op, Rank rank) {
  Buffer x = op.input(0, kFloats, rank);
  op.expect(x.dims().back() == 1 || x.dims().back() == 2, "its last axis has size {}, and must have 1 or 2",
            x.dims().back());
  return x;
}

// The point times `factor`, or zero unless it `exists`.
Complex point_of(const Buffer& x, Index point, const Expr& factor, const Expr& exists = true) {
  const auto part = [&](int64_t k) {
    return select(exists && k < x.dims().back(), real(x(joined(point, {k}))) * factor, 0.0);
  };
  return {part(0), part(1)};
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
  const auto row_of = [&](const Exprs& all) { return without(head(all, x.rank() - 1), axis); };
  const Expr points = min(x.dim(axis), from_half ? length / 2 + 1 : length);
  const auto signal = [&](Index row, const Expr& n) {
    return point_of(x, inserted(row, axis, n), select(from_half && n > 0 && 2 * n < length, 2.0, 1.0),
                    n < points);
  };
  const Buffer spectrum = spectrum_of(op.builder(), {row_of(dims), length, dims[axis], inverse, signal});
  op.builder().define(y, [&](Index i) {
    const Expr sum = spectrum(joined(row_of(i), {i[axis], i.back()}));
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
  const auto signal = [&](Index row, const Expr& n) {
    return point_of(x, {row[0], row[1] * step + n}, window.defined() ? real(window(n)) : Expr(1.0));
  };
  const Buffer spectrum = spectrum_of(op.builder(), {head(y.dims(), 2), length, bins, false, signal});
  op.builder().define(y, [&](Index i) { return spectrum(i); });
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
