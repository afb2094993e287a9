#include "compiler/quantize/rounds.h"

#include <algorithm>

#include "compiler/ops/operators.h"
#include "compiler/quantize/drift.h"
#include "compiler/quantize/equalize.h"
#include "compiler/quantize/quality/noise.h"
#include "compiler/quantize/quality/repair.h"
#include "compiler/quantize/sample_checks.h"
#include "support/text.h"

namespace vtakit::quantize {
namespace {

// A repair is fitted to the samples, and aims this much higher so that it holds on other inputs.
constexpr double kMarginDb = 2;

// The model quantised by one plan.
struct Round {
  Graph exact;  // After equalisation, with the sizes of the samples.
  Calibration calibration;
  // Its biases do not yet make up for other layers' roundings, so each can be switched off alone.
  Rewritten separable;
  Rewritten corrected;
};

Round quantize_once(Graph original, const Graph& sized, const Plan& plan, const Dataset& samples,
                    const Options& options) {
  if (options.equalize) equalize(original, sized, plan, samples, options);
  Round round{.exact = with_sizes_of(samples.sample(0), original)};
  round.calibration = calibrate(round.exact, plan, samples, options);
  round.separable = round.corrected = rewrite(original, plan, round.calibration, options);
  round.calibration.correlations.clear();
  if (options.correct_bias) correct_drift(round.exact, round.calibration, samples, options, round.corrected);
  return round;
}

// No grid holds an infinite weight or offset, such as the one that masks a logit.
void add_layers_with_infinite_constants(const Graph& graph, Texts& float_layers) {
  const auto is_infinite = [&](ValueId id) {
    const Tensor* constant = graph.constant(id);
    return constant != nullptr && constant->dtype() == DType::kFloat32 &&
           !all_finite(constant->values<float>());
  };
  for (const Node& node : graph.nodes) {
    if (!is_one_of(node, {"Clip", "Max", "Min"}) && std::ranges::any_of(node.inputs, is_infinite))
      float_layers.push_back(node.name);
  }
}

void count_float_layers(const Graph& graph, const Plan& asked_for, const Plan& plan, Result& result) {
  for (const Node& node : graph.nodes) {
    const int64_t macs = ops::multiply_adds(graph, node);
    result.macs += macs;
    if (plan.quantizes(node)) result.quantized_macs += macs;
    if (asked_for.quantizes(node) && !plan.quantizes(node) && !ops::is_view(node))
      result.float_layers.push_back({node.name, node.op, macs});
  }
}

[[noreturn]] void fail_short_of_goal(std::span<const LayerNoise> culprits, const Noise& best,
                                     const Options& options) {
  constexpr size_t kNamed = 5;
  Texts names;
  for (const LayerNoise& layer : culprits.first(std::min(kNamed, culprits.size())))
    if (std::isfinite(layer.output_db))
      names.push_back(fmt::format("'{}' ({:.1f} dB)", layer.name, layer.output_db));
  const OutputNoise& worst = *std::ranges::min_element(best.outputs, {}, &OutputNoise::result_db);
  fail(
      "output '{}' reaches only {:.1f} dB, short of --min-snr {}, with all but the last quantised layers "
      "left in "
      "float. The most harmful layers, with what each alone leaves of the outputs, are {}. Check the "
      "samples and their preprocessing, run the float model, or accept the noise with --min-snr {}",
      worst.name, worst.result_db, options.min_snr_db, join(names, ", "),
      std::max(0.0, std::floor(worst.result_db)));
}

}  // namespace

Graph quantize_to_goal(const Graph& original, const Dataset& samples, const Options& options,
                       Result& result) {
  const Graph sized = with_sizes_of(samples.sample(0), original);
  const Plan asked_for = make_plan(sized, options.float_layers);
  check_samples(samples);
  const Yardstick yardstick(sized, samples, options);

  Texts float_layers = options.float_layers;
  add_layers_with_infinite_constants(sized, float_layers);
  Harms harms;
  std::vector<LayerNoise> culprits;
  for (;;) {
    const Plan plan = make_plan(sized, float_layers);
    Round round = quantize_once(original, sized, plan, samples, options);
    const Noise noise = measure_noise(round.exact, round.corrected, yardstick, samples, options);
    const bool is_good = options.min_snr_db == 0 || to_decibels(noise.worst) >= options.min_snr_db;

    const std::vector<Rounding> roundings = roundings_of(round.exact, plan);
    std::optional<Switchboard> switchboard;
    if (!is_good || options.measure_noise) {
      const std::vector<Rounding> unmeasured = harms.unmeasured(roundings, round.calibration);
      if (!is_good || !unmeasured.empty()) {
        switchboard.emplace(round.exact, round.separable, yardstick, samples, options);
        harms.measure(round.exact, unmeasured, round.calibration, *switchboard);
      }
      result.layers = rank_layers(round.exact, round.corrected, roundings, noise, harms);
    }
    if (is_good) {
      result.outputs = noise.outputs;
      count_float_layers(sized, asked_for, plan, result);
      return std::move(round.corrected.graph);
    }

    if (!result.unrepaired_db) {
      result.unrepaired_db = to_decibels(noise.worst);
      culprits = result.layers;
    }
    const Texts more =
        choose_float_layers({round.exact, float_layers, plan, roundings, harms, *switchboard, noise.worst},
                            to_noise(options.min_snr_db + kMarginDb));
    if (more.empty()) fail_short_of_goal(culprits, noise, options);
    float_layers.insert(float_layers.end(), more.begin(), more.end());
  }
}

}  // namespace vtakit::quantize
