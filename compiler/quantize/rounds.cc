#include "compiler/quantize/rounds.h"

#include <algorithm>

#include "compiler/ops/operators.h"
#include "compiler/quantize/calibration/sample_checks.h"
#include "compiler/quantize/drift.h"
#include "compiler/quantize/quality/noise.h"
#include "compiler/quantize/search/price.h"
#include "compiler/quantize/search/repair.h"
#include "support/text.h"

namespace vtakit::quantize {
namespace {

// No grid holds an infinite weight or offset, such as the one that masks a logit. That of attention's mask
// saturates instead.
void add_layers_with_infinite_constants(const Graph& graph, const Plan& plan, Texts& float_layers) {
  const auto is_infinite = [&](ValueId id) {
    const Tensor* constant = graph.constant(id);
    return constant != nullptr && constant->dtype() == DType::kFloat32 && !plan.masks.contains(id) &&
           !all_finite(constant->values<float>());
  };
  for (const Node& node : graph.nodes) {
    if (plan.quantizes(node) && !is_one_of(node, {"Clip", "Max", "Min"}) &&
        std::ranges::any_of(node.inputs, is_infinite))
      float_layers.push_back(node.name);
  }
}

Widths narrowest_widths(const Calibrated& model, const Options& options) {
  Widths widths;
  for (const auto& [id, activation] : model.plan.activations) {
    if (options.activation_bits == 16) widths.wide_grids.insert(activation.grid_of);
  }
  for (const auto& [key, filters] : model.filters) {
    if (key.second == 4) widths.narrow_weights.insert(key.first);
  }
  return widths;
}

// A model at some widths.
class Trial {
 public:
  Trial(const Calibrated& model, const Widths& widths, Bench& bench)
      : model_(model), bench_(bench), separable_(rewrite(model, widths)), corrected_(separable_) {}

  // Corrects the biases first.
  Noise measure() {
    if (bench_.options().correct_bias) correct_drift(model_, bench_, corrected_);
    return measure_noise(model_, corrected_, bench_);
  }

  Switchboard& switchboard() {
    return switchboard_ ? *switchboard_ : switchboard_.emplace(model_, separable_, bench_);
  }
  Rewritten take() && { return std::move(corrected_); }

 private:
  const Calibrated& model_;
  Bench& bench_;
  // Its biases do not yet make up for other layers' roundings, so each can be switched off alone.
  Rewritten separable_;
  Rewritten corrected_;
  std::optional<Switchboard> switchboard_;
};

class Rounds {
 public:
  Rounds(const Graph& original, Bench& bench, Result& result)
      : original_(original),
        sized_(with_sizes_of(bench.first_sample(), original)),
        bench_(bench),
        options_(bench.options()),
        min_snr_db_(options_.min_snr_db.value_or(options_.activation_bits ? 0 : kDefaultMinSnrDb)),
        limit_(min_snr_db_ == 0 ? HUGE_VAL : to_noise(min_snr_db_)),
        result_(result),
        float_layers_(layers_named_by(sized_, options_.float_layers)) {}

  Rewritten run() {
    const Plan asked_for = make_plan(sized_, float_layers_);
    check_samples(bench_.samples());
    add_layers_with_infinite_constants(sized_, asked_for, float_layers_);
    for (;;) {
      const Calibrated model = calibrate_for(make_plan(sized_, float_layers_), original_, sized_, bench_);
      if (std::optional<Rewritten> good = widen_until_good(model)) {
        count_float_layers(asked_for, model.plan);
        return *std::move(good);
      }
    }
  }

 private:
  // If no widths are good enough, adds to the float layers instead.
  std::optional<Rewritten> widen_until_good(const Calibrated& model) {
    const std::vector<Rounding> roundings = roundings_of(model.sized, model.plan);
    Widths widths = narrowest_widths(model, options_);
    std::vector<Tried> tried;
    Harms harms;
    for (;;) {
      Trial trial(model, widths, bench_);
      const Noise noise = tried.empty() ? measure_first(model, trial) : trial.measure();
      const bool is_good = noise.worst <= limit_;
      if (tried.empty()) {
        tried.push_back({widths, noise.worst});
        if (!is_good || options_.measure_noise)
          harms = measure_harms(model.sized, roundings, all_roundings(model.plan), widths.narrow_weights,
                                trial.switchboard());
      }
      if (is_good) {
        report_outputs(noise);
        if (options_.measure_noise) result_.layers = rank_layers(model, widths, roundings, noise, harms);
        describe_widths(model, tried, {widths, noise.worst}, bench_, result_);
        return std::move(trial).take();
      }

      if (!result_.unrepaired_db) {
        result_.unrepaired_db = to_decibels(noise.worst);
        culprits_ = rank_layers(model, widths, roundings, noise, harms);
      }
      if (options_.activation_bits) fail_short_of_goal(noise.worst);
      const Diagnosis diagnosis{model, widths, roundings, trial.switchboard(), noise.worst, limit_};
      if (std::optional<Widths> wider = widen(diagnosis, harms, tried)) {
        widths = *std::move(wider);
        continue;
      }
      leave_more_in_float(diagnosis);
      return std::nullopt;
    }
  }

  // To correct and measure a large model takes long, and is wasted if a glance shows it far from the limit.
  Noise measure_first(const Calibrated& model, Trial& trial) const {
    constexpr int64_t kQuickRuns = 4096;
    if (limit_ != HUGE_VAL && affordable_samples(sized_, kQuickRuns, 0) == 0) {
      const double glance = trial.switchboard().noise(all_roundings(model.plan));
      if (glance > 2 * limit_) return {.worst = glance};
    }
    return trial.measure();
  }

  void report_outputs(const Noise& noise) {
    result_.outputs = noise.outputs;
    if (options_.min_snr_db || to_decibels(noise.worst) >= kDefaultMinSnrDb) return;
    result_.notes.push_back(fmt::format(
        "The worst output has only {:.1f} dB. Without --activations, the widths are chosen to give it {}.",
        to_decibels(noise.worst), kDefaultMinSnrDb));
  }

  void leave_more_in_float(const Diagnosis& diagnosis) {
    const Texts more = choose_float_layers(diagnosis, float_layers_);
    if (more.empty()) fail_short_of_goal(diagnosis.noise);
    float_layers_.insert(float_layers_.end(), more.begin(), more.end());
  }

  void count_float_layers(const Plan& asked_for, const Plan& plan) {
    for (const Node& node : sized_.nodes) {
      const int64_t macs = ops::multiply_adds(sized_, node);
      result_.macs += macs;
      if (plan.quantizes(node)) result_.quantized_macs += macs;
      if (asked_for.quantizes(node) && !plan.quantizes(node) && !ops::is_view(node))
        result_.float_layers.push_back({node.name, node.op, macs});
    }
  }

  [[noreturn]] void fail_short_of_goal(double noise) const {
    constexpr size_t kNamed = 5;
    Texts names;
    for (const LayerNoise& layer : culprits_) {
      if (std::isfinite(layer.output_db) && names.size() < kNamed)
        names.push_back(fmt::format("'{}' ({:.1f} dB)", layer.name, layer.output_db));
    }
    fail(
        "{} the {} dB of --min-snr. The most harmful layers, with what each alone leaves of the outputs, are "
        "{}. Check the samples and their preprocessing, run the float model, or accept more noise with "
        "--min-snr {}",
        options_.activation_bits
            ? "--activations turns the search for widths off, and the outputs lack"
            : "no choice of widths and float layers that leaves a product quantised gives the outputs",
        min_snr_db_, join(names, ", "), std::max(0.0, std::floor(to_decibels(noise)) - 1));
  }

  const Graph& original_;
  Graph sized_;
  Bench& bench_;
  const Options& options_;
  double min_snr_db_;
  double limit_;  // The most noise that an output may have.
  Result& result_;
  Texts float_layers_;
  std::vector<LayerNoise> culprits_;  // Of the first round.
};

}  // namespace

Rewritten quantize_to_goal(const Graph& original, Bench& bench, Result& result) {
  return Rounds(original, bench, result).run();
}

}  // namespace vtakit::quantize
