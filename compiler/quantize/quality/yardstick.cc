#include "compiler/quantize/quality/yardstick.h"

#include <algorithm>

#include "compiler/quantize/probe.h"
#include "compiler/quantize/quality/variation.h"
#include "compiler/quantize/sample_checks.h"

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

Yardstick::Yardstick(const Graph& graph, const Dataset& samples, const Options& options)
    : tensors_(judged_tensors(graph)) {
  std::set<ValueId> watched;
  std::vector<Variation> variations;
  for (const JudgedTensor& tensor : tensors_) {
    watched.insert(tensor.id);
    variations.emplace_back(graph.type(tensor.id).shape);
  }
  Probe probe(graph, watched, options.threads);
  for_each_sample(samples, "outputs", options.progress, [&](std::span<const Tensor> sample) {
    const std::map<ValueId, Tensor> results = probe.run(sample);
    for (size_t k = 0; k < tensors_.size(); ++k) {
      const Tensor& result = results.at(tensors_[k].id);
      check_result(graph, sample, tensors_[k].id, result);
      variations[k].add(result.values<float>());
    }
  });

  for (size_t k = 0; k < tensors_.size(); ++k) {
    Layout& layout = layouts_.emplace_back(Layout{variations[k].run(), variations[k].bands()});
    for (size_t& band : layout.band_of_channel) band += bands_.size();
    bands_.resize(std::ranges::max(layout.band_of_channel) + 1, {tensors_[k].output});
    const Reals signals = variations[k].signals();
    for (size_t c = 0; c < signals.size(); ++c) bands_[layout.band_of_channel[c]].signal += signals[c];
  }
}

void Yardstick::compare(const Reading& exact, const Reading& noisy, Errors& errors) const {
  errors.sums.resize(bands_.size());
  ++errors.runs;
  for (size_t k = 0; k < layouts_.size(); ++k) {
    for (size_t i = 0; i < exact[k].size();) {
      for (const size_t band : layouts_[k].band_of_channel) {
        for (const size_t end = i + layouts_[k].run; i < end; ++i)
          errors.sums[band] += squared_error(exact[k][i], noisy[k][i]);
      }
    }
  }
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
