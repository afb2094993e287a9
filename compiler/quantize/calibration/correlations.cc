#include "compiler/quantize/calibration/correlations.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <span>

#include "support/integers.h"

namespace vtakit::quantize {
namespace {

constexpr int64_t kLargestBlock = 64;

// Independent noise that each term is taken to have, as a share of the terms' mean power, so that no weight
// moves far on the strength of a chance correlation. Few sums, for the size of the block, call for more.
double damping(int64_t size, int64_t sums) {
  return 0.01 + 0.1 * static_cast<double>(size) / static_cast<double>(sums);
}

// The nth of a sequence that covers 0 to `count` evenly, and follows no row or column of an image.
int64_t scattered(int64_t n, int64_t count) {
  return static_cast<int64_t>(std::fmod(static_cast<double>(n) * std::numbers::phi, 1.0) *
                              static_cast<double>(count));
}

}  // namespace

Correlations::Correlations(const Graph& graph, const Node& product)
    : axis_(summed_axis(graph, product)), output_(graph.type(product.outputs[0]).shape) {
  const Filters filters = filters_of(graph, product).value();
  if (product.op == "Conv") window_ = ops::window_of(graph, product);
  terms_ = filters.inputs * (window_ ? filters.taps : 1);
  totals_.resize(filters.groups * terms_);
  const int64_t step = ceil_div(terms_, ceil_div(terms_, kLargestBlock));
  for (int64_t group = 0; group < filters.groups; ++group) {
    for (int64_t first = 0; first < terms_; first += step) {
      const int64_t size = std::min(step, terms_ - first);
      blocks_.push_back({group, first, size, Reals(size * size)});
    }
  }
}

void Correlations::add(const Tensor& input, int64_t most) {
  const Shape& shape = input.shape();
  const int64_t channels = shape[axis_];
  const int64_t area = element_count(std::span(shape).subspan(axis_ + 1));
  const int64_t pixels = window_ ? element_count(std::span(output_).subspan(2)) : area;
  const int64_t sums = element_count(std::span(shape).first(axis_)) * pixels;
  const std::span<const float> elements = input.values<float>();
  Reals values;
  for (int64_t k = 0; k < std::min(sums, most); ++k) {
    const int64_t sum = sums <= most ? k : scattered(sums_tried_++, sums);
    const Ints offsets = window_ ? tap_offsets(shape, sum % pixels) : Ints{sum % pixels};
    values.clear();
    for (int64_t channel = 0; channel < channels; ++channel) {
      const int64_t start = (sum / pixels * channels + channel) * area;
      for (const int64_t offset : offsets) values.push_back(offset < 0 ? 0 : elements[start + offset]);
    }
    if (std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) add_terms(values);
  }
}

Ints Correlations::tap_offsets(const Shape& input, int64_t pixel) const {
  const ops::Window& window = window_.value();
  Ints offsets{0};
  for (size_t axis = 0; axis < window.kernel.size(); ++axis) {
    const int64_t size = input[axis + 2];
    const int64_t position = pixel / element_count(std::span(output_).subspan(axis + 3)) % output_[axis + 2];
    Ints longer;
    for (const int64_t offset : offsets) {
      for (int64_t tap = 0; tap < window.kernel[axis]; ++tap) {
        const int64_t index =
            position * window.strides[axis] + tap * window.dilations[axis] - window.pads_begin[axis];
        longer.push_back(offset < 0 || index < 0 || index >= size ? -1 : offset * size + index);
      }
    }
    offsets = std::move(longer);
  }
  return offsets;
}

void Correlations::add_terms(const Reals& values) {
  for (Block& block : blocks_) {
    const double* terms = &values[block.group * terms_ + block.first];
    for (int64_t i = 0; i < block.size; ++i) {
      const double term = terms[i];
      if (term == 0) continue;
      double* row = &block.products[i * block.size];
      for (int64_t j = 0; j <= i; ++j) row[j] += term * terms[j];
    }
  }
  std::ranges::transform(totals_, values, totals_.begin(), std::plus());
  ++sums_seen_;
}

Reals Correlations::means() const {
  Reals means = totals_;
  for (double& mean : means) mean /= static_cast<double>(std::max<int64_t>(sums_seen_, 1));
  return means;
}

// With the correlations factored as L D L', errors e in the weights cost the sum over j of
// D[j] (e[j] + the sum over i > j of L[i][j] e[i])^2. So L is the feedback.
Reals Correlations::feedback(const Block& block) const {
  const int64_t size = block.size;
  double power = 0;
  for (int64_t i = 0; i < size; ++i) power += block.products[i * size + i] / static_cast<double>(size);
  Reals lower(size * size);
  if (power == 0) return lower;

  Reals diagonal(size);
  for (int64_t i = 0; i < size; ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      double rest = block.products[i * size + j];
      for (int64_t k = 0; k < j; ++k) rest -= lower[i * size + k] * lower[j * size + k] * diagonal[k];
      if (j < i) lower[i * size + j] = rest / diagonal[j];
      if (j == i) diagonal[i] = rest + damping(size, sums_seen_) * power;
    }
  }
  return lower;
}

}  // namespace vtakit::quantize
