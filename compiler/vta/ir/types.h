// The layer IR's types: integers of any width, the real numbers that they stand for, and tensors of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

namespace vtakit::accel {

struct IntType {
  int bits = 8;
  bool is_signed = true;

  constexpr int64_t count() const { return int64_t{1} << bits; }
  constexpr int64_t min() const { return is_signed ? -count() / 2 : 0; }
  constexpr int64_t max() const { return min() + count() - 1; }
  bool operator==(const IntType&) const = default;
};

inline constexpr IntType kInt8{8, true};
inline constexpr IntType kInt16{16, true};
inline constexpr IntType kInt32{32, true};

// Such as "i8" or "u4".
std::string to_string(IntType type);

// real = scale * (stored - zero_point)
struct Quantization {
  double scale = 1;
  int zero_point = 0;

  bool operator==(const Quantization&) const = default;
};

// The real numbers from `min` to `max`.
struct Range {
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();

  double clamp(double value) const { return std::min(std::max(value, min), max); }
  // Both ends brought within `limits`: the one clamp that equals this one followed by that.
  Range clamped(const Range& limits) const { return {limits.clamp(min), limits.clamp(max)}; }
  bool is_unbounded() const { return *this == Range{}; }
  bool operator==(const Range&) const = default;
};

// scale * x + bias
struct Affine {
  double scale = 1;
  double bias = 0;

  double operator()(double x) const { return scale * x + bias; }
  Range operator()(const Range& range) const;
  // This map followed by `next`.
  Affine then(const Affine& next) const { return {scale * next.scale, next(bias)}; }
  bool operator==(const Affine&) const = default;
};

// From stored integers to real numbers.
inline Affine dequantization(const Quantization& q) { return {q.scale, -q.scale * q.zero_point}; }

// The real values that an integer of this type can stand for.
Range representable(const Quantization& quantization, IntType type);

// Sizes, steps and offsets along height and width.
struct Extent {
  int64_t y = 1;
  int64_t x = 1;

  int64_t area() const { return y * x; }
  auto operator<=>(const Extent&) const = default;
};

// An index into Network::activations.
using ActivationId = int;

// A position in an activation, or a step through it. Pixels count on through the rows and images.
struct Offset {
  int64_t pixels = 0;
  int64_t channels = 0;

  Offset operator+(Offset other) const { return {pixels + other.pixels, channels + other.channels}; }
  Offset operator-(Offset other) const { return {pixels - other.pixels, channels - other.channels}; }
  Offset operator*(int64_t times) const { return {pixels * times, channels * times}; }
  auto operator<=>(const Offset&) const = default;
};

// Where an activation lies inside another, which is no part itself. Its channels are consecutive there, and
// its steps are not negative. Three heads of 64 channels, as images, have the image step {0, 64}.
struct Part {
  ActivationId whole = 0;
  Offset first;
  Offset image;
  Offset row;
  Offset column;

  Offset at(int64_t i, int64_t y, int64_t x) const { return first + image * i + row * y + column * x; }
  bool operator==(const Part&) const = default;
};

// A device tensor of one sample, as [images][height][width][channels]. A matrix is 1 x rows x 1 x columns.
struct Activation {
  int64_t images = 1;
  Extent size;
  int64_t channels = 1;
  IntType type = kInt8;
  std::optional<Part> part;  // see parts.h

  int64_t pixels() const { return images * size.area(); }
  bool operator==(const Activation&) const = default;
};

// An activation, read as real numbers.
struct Operand {
  ActivationId id = 0;
  Quantization quantization;
};

// Such as "%3 (scale 0.05, zero -128)".
std::string to_string(const Operand& operand);
std::string to_string(const Quantization& quantization);

}  // namespace vtakit::accel
