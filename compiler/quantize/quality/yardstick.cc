#include "compiler/quantize/quality/yardstick.h"

#include <algorithm>

namespace vtakit::quantize {
namespace {

// Stands for a result that is no number, so that sums and ratios of noise stay finite.
constexpr double kMostNoise = 1e12;

// An infinity, such as a masked logit, is right only if it is kept.
double squared_error(float exact, float noisy) {
  const double error = exact == noisy ? 0 : double{noisy} - exact;
  return std::isnan(error) ? HUGE_VAL : error * error;
}

}  // namespace

void Yardstick::Errors::add(const Errors& more) {
  sums.resize(more.sums.size());
  std::ranges::transform(sums, more.sums, sums.begin(), std::plus());
  runs += more.runs;
}

Yardstick::Yardstick(std::vector<JudgedTensor> tensors, std::span<const Variation> variations)
    : tensors_(std::move(tensors)) {
  for (size_t k = 0; k < tensors_.size(); ++k) {
    Layout& layout = layouts_.emplace_back(Layout{variations[k].run(), variations[k].bands()});
    for (size_t& band : layout.band_of_channel) band += bands_.size();
    bands_.resize(std::ranges::max(layout.band_of_channel) + 1, {tensors_[k].output});
    const Reals signals = variations[k].signals();
    for (size_t c = 0; c < signals.size(); ++c) bands_[layout.band_of_channel[c]].signal += signals[c];
  }
}

Yardstick::Errors Yardstick::compare(std::span<const Tensor> exact, std::span<const Tensor> noisy) const {
  Errors errors{.sums = Reals(bands_.size()), .runs = 1};
  for (size_t k = 0; k < layouts_.size(); ++k) {
    const std::span<const float> left = exact[k].values<float>();
    const std::span<const float> right = noisy[k].values<float>();
    for (size_t i = 0; i < left.size();) {
      for (const size_t band : layouts_[k].band_of_channel) {
        for (const size_t end = i + layouts_[k].run; i < end; ++i)
          errors.sums[band] += squared_error(left[i], right[i]);
      }
    }
  }
  return errors;
}

double Yardstick::noise(const Errors& errors, size_t output) const {
  double worst = 0;
  for (size_t band = 0; band < bands_.size(); ++band) {
    // Channels that never varied give no scale for an error.
    if (bands_[band].output != output || bands_[band].signal == 0) continue;
    worst = std::max(worst, errors.sums[band] / static_cast<double>(errors.runs) / bands_[band].signal);
  }
  return std::min(worst, kMostNoise);
}

double Yardstick::noise(const Errors& errors) const {
  double worst = 0;
  for (const JudgedTensor& tensor : tensors_) worst = std::max(worst, noise(errors, tensor.output));
  return worst;
}

}  // namespace vtakit::quantize
