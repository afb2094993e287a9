#include "compiler/quantize/quality/variation.h"

#include <algorithm>
#include <cmath>

namespace vtakit::quantize {
namespace {

// A band spans this factor in variance.
constexpr double kBandWidth = 16;
// With fewer values for each channel, their sizes would differ that much by chance.
constexpr double kValuesToTellChannelsApart = 8;
// Up to this many channels, each may be a quantity of its own. More are features, and some of those are dead.
constexpr size_t kMostQuantities = 128;
// A channel whose variance is this many times below that of the rest holds only rounding errors.
constexpr double kDeadBelow = 1e10;

}  // namespace

void Variation::Moments::merge(const Moments& other) {
  if (other.count == 0) return;
  const double distance = other.mean - mean;
  const double share = other.count / (count + other.count);
  spread += other.spread + distance * distance * count * share;
  mean += distance * share;
  count += other.count;
}

Variation::Variation(const Shape& shape, int64_t axis) : elements_(element_count(shape)) {
  run_ = element_count(std::span(shape).subspan(axis + 1));
  is_probability_.assign(shape.empty() ? 1 : shape[axis], true);
  zeros_.resize(is_probability_.size());
}

void Variation::add(std::span<const float> values) {
  ++samples_;
  for (size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) continue;
    elements_[i].merge({.count = 1, .mean = values[i]});
    if (values[i] == 0) ++zeros_[channel_of(i)];
    if (values[i] < 0 || values[i] > 1) is_probability_[channel_of(i)] = false;
  }
}

std::vector<Variation::Moments> Variation::channel_moments() const {
  std::vector<Moments> channels(is_probability_.size());
  for (size_t i = 0; i < elements_.size(); ++i) channels[channel_of(i)].merge(elements_[i]);
  return channels;
}

Reals Variation::signals() const {
  Reals signals(is_probability_.size());
  const auto is_silent = [&] { return std::ranges::max(signals) == 0; };
  const auto samples = static_cast<double>(samples_);
  for (size_t i = 0; i < elements_.size(); ++i)
    signals[channel_of(i)] += elements_[i].spread / std::max(samples - 1, 1.0);
  if (!is_silent()) return signals;

  const std::vector<Moments> channels = channel_moments();
  std::ranges::transform(channels, signals.begin(),
                         [&](const Moments& each) { return each.spread / samples; });
  if (!is_silent()) return signals;

  Moments whole;
  for (const Moments& channel : channels) whole.merge(channel);
  signals[0] = (whole.spread > 0 ? whole.spread : whole.count * whole.mean * whole.mean) / samples;
  return signals;
}

std::vector<size_t> Variation::bands() const {
  const std::vector<Moments> channels = channel_moments();
  Reals sizes;
  // Probabilities share a unit: a class that is never likely is not a channel on a finer scale.
  double probability_size = 0;
  for (size_t c = 0; c < channels.size(); ++c) {
    const Moments& channel = channels[c];
    sizes.push_back(channel.count < kValuesToTellChannelsApart ? 0 : channel.spread / channel.count);
    if (is_probability_[c]) probability_size = std::max(probability_size, sizes[c]);
  }
  for (size_t c = 0; c < sizes.size(); ++c) {
    if (is_probability_[c]) sizes[c] = probability_size;
  }

  // The first band reaches down from the tenth percentile, so that a few nearly dead channels make none.
  Reals ranked = sizes;
  std::erase(ranked, 0);
  std::ranges::sort(ranked);
  std::vector<size_t> bands(sizes.size());
  if (ranked.empty()) return bands;
  const double base = ranked[ranked.size() / 10];
  std::ranges::transform(sizes, bands.begin(), [&](double size) {
    return static_cast<size_t>(std::log(std::max(size / base, 1.0)) / std::log(kBandWidth));
  });

  // One score beside many coordinates is far below the first band too, but it is alive, and gets its own.
  if (sizes.size() > kMostQuantities) return bands;
  const size_t last = std::ranges::max(bands);
  for (size_t c = 0; c < sizes.size(); ++c) {
    const bool is_alive = sizes[c] * kDeadBelow > base && 2 * zeros_[c] < channels[c].count;
    if (is_alive) {
      const auto below = static_cast<size_t>(std::log(std::max(base / sizes[c], 1.0)) / std::log(kBandWidth));
      if (below > 0) bands[c] = last + below;
    }
  }
  return bands;
}

}  // namespace vtakit::quantize
