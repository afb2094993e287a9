#include "compiler/ops/definitions/fourier.h"

#include <bit>
#include <numbers>

namespace vtakit::ops {
namespace {

// Up to these lengths the sum itself is as quick, and it is a formula, which a GPU spreads over its threads.
constexpr int64_t kMaxDirectPowerOfTwo = 32;
constexpr int64_t kMaxDirectLength = 128;

Complex multiply(const Complex& a, const Complex& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

Complex conjugate(const Complex& a) { return {a.re, -a.im}; }

// A buffer's last axis holds the two parts.
Complex complex_at(const Buffer& buffer, Index index) {
  return {buffer(joined(index, {0})), buffer(joined(index, {1}))};
}

// The value as it is now, whatever is stored later.
Complex snapshot(KernelBuilder& b, const Complex& value) { return {b.let(value.re), b.let(value.im)}; }

void store_complex(KernelBuilder& b, const Buffer& buffer, Index index, const Complex& value) {
  b.store(buffer, joined(index, {0}), value.re);
  b.store(buffer, joined(index, {1}), value.im);
}

// exp(-2 pi i turns(k)) for each k below `count`, or for an inverse transform its conjugate.
Buffer unit_circle(KernelBuilder& b, std::string name, const Expr& count, bool inverse,
                   const std::function<Expr(const Expr&)>& turns) {
  return b.compute(std::move(name), {count, 2}, [&](Index i) {
    return cosine_of_turns(select(i[1] == 0, turns(i[0]), turns(i[0]) + (inverse ? -0.25 : 0.25)));
  });
}

Buffer direct_transform(KernelBuilder& b, const FourierTransform& transform) {
  const Expr& length = transform.length;
  const Buffer roots = unit_circle(b, "roots", length, transform.inverse,
                                   [&](const Expr& k) { return real(k) / real(length); });
  const int64_t rank = std::ssize(transform.rows);
  return b.compute("spectrum", joined(transform.rows, {transform.bins, 2}), [&](Index i) {
    return b.sum({length}, [&](Index n) {
      const Complex point = transform.signal(head(i, rank), n[0]);
      const Expr root = n[0] * i[rank] % length;
      return point.re * roots(root, i.back()) +
             point.im * select(i.back() == 0, -roots(root, 1), roots(root, 0));
    });
  });
}

// Stockham's radix-2 FFT. Each stage reads one half of a work buffer and writes the other, so that no pass
// has to reverse the bits of the indices.
class PowerOfTwoFft {
 public:
  // Of the first size from `least` up.
  PowerOfTwoFft(KernelBuilder& b, const Expr& least, bool inverse) : b_(b), stages_(0) {
    for (int bit = 0; bit < 32; ++bit) stages_ = stages_ + cast(kIndex, least > (int64_t{1} << bit));
    size_ = Expr(1) << stages_;
    roots_ =
        unit_circle(b, "roots", size_ / 2, inverse, [&](const Expr& k) { return real(k) / real(size_); });
  }

  const Expr& size() const { return size_; }
  Buffer work_buffer() const { return b_.temporary("work", DType::kFloat64, {2, size_, 2}); }
  Complex result(const Buffer& work, const Expr& bin) const { return complex_at(work, {stages_ & 1, bin}); }

  // `input` may read the last result at its own point.
  void run(const Buffer& work, const std::function<Complex(const Expr& point)>& input) const {
    b_.for_range(0, size_, [&](const Expr& n) { store_complex(b_, work, {0, n}, snapshot(b_, input(n))); });
    const Expr half = size_ / 2;
    b_.for_range(0, stages_, [&](const Expr& stage) {
      const Expr from = stage & 1;
      const Expr span = Expr(1) << stage;  // of the transforms that this stage joins in pairs
      b_.for_range(0, half, [&](const Expr& j) {
        const Expr k = j & (span - 1);
        const Complex even = snapshot(b_, complex_at(work, {from, j}));
        const Complex odd = snapshot(
            b_, multiply(complex_at(work, {from, j + half}), complex_at(roots_, {k * (half >> stage)})));
        store_complex(b_, work, {1 - from, 2 * j - k}, {even.re + odd.re, even.im + odd.im});
        store_complex(b_, work, {1 - from, 2 * j - k + span}, {even.re - odd.re, even.im - odd.im});
      });
    });
  }

 private:
  KernelBuilder& b_;
  Expr stages_;
  Expr size_;
  Buffer roots_;
};

void radix_2_transform(KernelBuilder& b, const FourierTransform& transform, const Buffer& spectrum) {
  const PowerOfTwoFft fft(b, transform.length, transform.inverse);
  b.for_each(transform.rows, [&](Index row) {
    const Buffer work = fft.work_buffer();
    fft.run(work, [&](const Expr& n) { return transform.signal(row, n); });
    b.for_range(0, transform.bins,
                [&](const Expr& k) { store_complex(b, spectrum, joined(row, {k}), fft.result(work, k)); });
  });
}

// Bluestein's algorithm. As 2nk = n^2 + k^2 - (k - n)^2, the transform is a convolution with a chirp, and
// that can be padded to a power of two.
void chirp_transform(KernelBuilder& b, const FourierTransform& transform, const Buffer& spectrum) {
  const Expr& length = transform.length;
  const PowerOfTwoFft fft(b, 2 * length - 1, transform.inverse);
  const Buffer chirp = unit_circle(b, "chirp", length, transform.inverse, [&](const Expr& n) {
    return real(n * n % (2 * length)) / real(2 * length);
  });
  const auto within_length = [&](const Expr& n, const Complex& value) {
    return Complex{select(n < length, value.re, 0.0), select(n < length, value.im, 0.0)};
  };
  const Buffer filter = fft.work_buffer();
  fft.run(filter, [&](const Expr& n) {
    const Expr distance = min(n, fft.size() - n);
    return within_length(distance, conjugate(complex_at(chirp, {distance})));
  });
  b.for_each(transform.rows, [&](Index row) {
    const Buffer work = fft.work_buffer();
    fft.run(work, [&](const Expr& n) {
      return within_length(n, multiply(transform.signal(row, n), complex_at(chirp, {n})));
    });
    // Between two conjugations, a transform is its own inverse times its size.
    fft.run(work,
            [&](const Expr& k) { return conjugate(multiply(fft.result(work, k), fft.result(filter, k))); });
    b.for_range(0, transform.bins, [&](const Expr& k) {
      const Complex bin = multiply(conjugate(fft.result(work, k)), complex_at(chirp, {k}));
      store_complex(b, spectrum, joined(row, {k}), {bin.re / real(fft.size()), bin.im / real(fft.size())});
    });
  });
}

}  // namespace

Expr cosine_of_turns(const Expr& turns) {
  return kernel::apply(kernel::Op::kCos, {turns * (2 * std::numbers::pi)});
}

Buffer spectrum_of(KernelBuilder& b, const FourierTransform& transform) {
  const Expr& length = transform.length;
  const bool is_power_of_two =
      length.is_constant() && std::has_single_bit(static_cast<uint64_t>(length.as_int()));
  if (length.is_constant() && length.as_int() <= (is_power_of_two ? kMaxDirectPowerOfTwo : kMaxDirectLength))
    return direct_transform(b, transform);
  Buffer spectrum = b.temporary("spectrum", DType::kFloat64, joined(transform.rows, {transform.bins, 2}));
  if (is_power_of_two) {
    radix_2_transform(b, transform, spectrum);
  } else {
    chirp_transform(b, transform, spectrum);
  }
  return spectrum;
}

}  // namespace vtakit::ops
