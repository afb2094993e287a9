// The strategy for bilinear and nearest resizing, and for padding that repeats or mirrors the image. Outputs
// that read evenly spaced inputs with equal weights make a phase, which is a small depthwise convolution.
#include <map>

#include "compiler/vta/lower/stencil_parts.h"
#include "compiler/vta/lower/strategies.h"

namespace vtakit::accel {
namespace {

constexpr int64_t kLongestPeriod = 64;

struct ResampledAxis {
  std::vector<Axis> phases;
  std::vector<int64_t> weights;  // of each of the kernel's taps, which the phases share out
};

// Takes every `period`th output together, for as long as they read evenly spaced inputs.
ResampledAxis phases_with_period(const Resample::Line& line, int64_t inputs, int64_t period) {
  ResampledAxis axis;
  std::map<int64_t, int64_t> first_weights;  // by the share of the second tap
  const std::vector<int64_t>& sources = line.sources;
  for (int64_t start = 0; start < period; ++start) {
    for (int64_t first = start; first < std::ssize(sources);) {
      int64_t end = first + period;
      const int64_t step = end < std::ssize(sources) ? sources[end] - sources[first] : 0;
      const bool slides = step > 0 && step % line.denominator == 0;
      while (slides && end < std::ssize(sources) && sources[end] - sources[end - period] == step)
        end += period;

      const int64_t share = sources[first] % line.denominator;
      const auto [entry, is_new] = first_weights.try_emplace(share, std::ssize(axis.weights));
      if (is_new) axis.weights.push_back(line.denominator - share);
      if (is_new && share != 0) axis.weights.push_back(share);
      axis.phases.push_back({.inputs = inputs,
                             .outputs = (end - first) / period,
                             .taps = share != 0 ? 2 : 1,
                             .stride = slides ? step / line.denominator : 1,
                             .origin = sources[first] / line.denominator,
                             .first_weight = entry->second,
                             .first_output = first,
                             .output_step = period});
      first = end;
    }
  }
  return axis;
}

ResampledAxis fewest_phases(const Resample::Line& line, int64_t inputs) {
  ResampledAxis best = phases_with_period(line, inputs, 1);
  for (int64_t period = 2; period < std::min(kLongestPeriod, std::ssize(best.phases)); ++period) {
    ResampledAxis other = phases_with_period(line, inputs, period);
    if (other.phases.size() < best.phases.size()) best = std::move(other);
  }
  return best;
}

// A term for each byte that the weights need.
std::vector<Term> weighted_terms(Term term, const ResampledAxis& rows, const ResampledAxis& columns) {
  std::vector<int64_t> rest;
  for (const int64_t y : rows.weights) {
    for (const int64_t x : columns.weights) rest.push_back(y * x);
  }
  std::vector<Term> terms;
  for (; std::ranges::max(rest) > 0; ++term.weight_plane) {
    const auto bytes = std::make_shared<std::vector<int8_t>>();
    for (int64_t channel = 0; channel < term.input_channels; ++channel) {
      for (const int64_t weight : rest) bytes->push_back(static_cast<int8_t>(weight));
    }
    for (int64_t& weight : rest) weight = (weight - static_cast<int8_t>(weight)) >> kPlaneBits;
    terms.emplace_back(term).weights = {bytes, bytes->data()};
  }
  return terms;
}

std::optional<Reason> why_not_resample(const LayerContext& context) {
  return reason_unless(context.core<Resample>() != nullptr, "it does not resize or pad an image");
}

// Each output's weights add up to the same number, so the zero point comes off afterwards.
Stencil lower_resample(const LayerContext& context) {
  const Resample& resample = *context.core<Resample>();
  const Activation& input = context.input();
  const ResampledAxis rows = fewest_phases(resample.rows, input.size.y);
  const ResampledAxis columns = fewest_phases(resample.columns, input.size.x);
  const int64_t total = resample.rows.denominator * resample.columns.denominator;
  refuse_unless(total <= Resample::kFinest, "its weights are multiples of 1/{}, too fine for 16 bits", total);

  const auto [scale, zero_point] = context.input_quantization();
  Term term = identity_term(context, context.layer.inputs[0]);
  term.zero_point = plane_origin(input.type);
  Stencil stencil{.output = context.output(),
                  .kernel = {std::ssize(rows.weights), std::ssize(columns.weights)},
                  .rows = rows.phases,
                  .columns = columns.phases,
                  .terms = total == 1 ? std::vector{term} : weighted_terms(term, rows, columns)};
  stencil.affine.assign(input.channels,
                        {scale / static_cast<double>(total), (term.zero_point - zero_point) * scale});
  const Span inputs = centred_range(input.type, term.zero_point);
  stencil.sum_range = {inputs.begin * total, (inputs.end - 1) * total + 1};
  return with_depthwise_mode(context.config, std::move(stencil));
}

}  // namespace

int64_t count_phases(const Resample::Line& line) { return std::ssize(fewest_phases(line, 0).phases); }

const Strategy kResampleStrategy{"resample", why_not_resample, lower_resample};

}  // namespace vtakit::accel
