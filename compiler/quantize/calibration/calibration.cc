#include "compiler/quantize/calibration/calibration.h"

#include <set>

#include "compiler/quantize/calibration/sample_checks.h"
#include "compiler/quantize/calibration/tail.h"
#include "support/integers.h"

namespace vtakit::quantize {
namespace {

// How many of each product's sums, over all the samples, its correlations come from.
constexpr int64_t kCorrelatedSums = 2048;

// A 16-bit grid has steps to spare, so it reaches this far beyond what the samples did.
constexpr double kWideHeadroom = 1.5;

class Calibrator {
 public:
  Calibrator(const Graph& graph, const Plan& plan, std::span<const JudgedTensor> judged, Probe& probe,
             Bench& bench)
      : graph_(graph), uses_(graph), plan_(plan), judged_(judged), probe_(probe), bench_(bench) {
    for (const auto& [id, activation] : plan.activations) {
      if (activation.grid_of == id) owners_.push_back({id});
    }
    for (const Node& node : graph.nodes) {
      if (!plan.quantizes(node) || !filters_of(graph, node)) continue;
      weighted_.push_back(&node);
      calibration_.correlations.try_emplace(node.outputs[0], graph, node);
    }
    for (const JudgedTensor& tensor : judged)
      calibration_.variations.emplace_back(graph.type(tensor.id).shape, tensor.channel_axis);
  }

  Calibration run() && {
    gather_statistics();
    bench_.in_parallel(owners_.size(), [&](size_t k, int /*lane*/) { drop_what_readers_ignore(owners_[k]); });
    if (bench_.options().method != Method::kMinMax) clip_outliers();
    for (const Owner& owner : owners_)
      calibration_.grids[owner.id] = {grid_over(owner.narrow, 8), grid_over(owner.wide, 16)};
    for (const auto& [id, activation] : plan_.activations)
      calibration_.grids[id] = calibration_.grids.at(activation.grid_of);
    return std::move(calibration_);
  }

 private:
  // An activation that has grids of its own, and their ranges.
  struct Owner {
    ValueId id;
    Range narrow;
    Range wide;
  };

  void gather_statistics() {
    const int64_t sums = ceil_div(kCorrelatedSums, bench_.samples().size());
    watch(bench_, "ranges", kEverySample, {&probe_},
          [&](const Sample& sample, std::span<const Tensors> results) {
            const Tensors& tensors = results[0];
            for (size_t k = 0; k < judged_.size(); ++k) {
              const Tensor& result = tensors.at(judged_[k].id);
              check_result(graph_, sample.inputs, judged_[k].id, result);
              if (sample.is_typical) calibration_.variations[k].add(result.values<float>());
            }
            bench_.in_parallel(owners_.size(), [&](size_t k, int /*lane*/) {
              owners_[k].narrow.include(tensors.at(owners_[k].id).values<float>());
            });
            if (!sample.is_typical) return;
            bench_.in_parallel(weighted_.size(), [&](size_t k, int /*lane*/) {
              calibration_.correlations.at(weighted_[k]->outputs[0])
                  .add(tensors.at(weighted_[k]->inputs[0]), sums);
            });
          });
  }

  // A Sigmoid is flat at both ends, and a GELU at one, where steps of the grid would be wasted.
  void drop_what_readers_ignore(Owner& owner) const {
    owner.wide = {owner.narrow.min * kWideHeadroom, owner.narrow.max * kWideHeadroom};
    const Tail tail(graph_, uses_, owner.id, Tail::Operands::kScalars);
    if (tail.empty()) return;
    const Tail::Fate fate = fate_of(tail.result());
    owner.narrow = tail.telling_part(graph_, owner.narrow, fate, 8);
    owner.wide = tail.telling_part(graph_, owner.wide, fate, 16);
  }

  // Follows a value in float until it is rounded or leaves the model. A division, for one, can make much of a
  // tiny error.
  Tail::Fate fate_of(ValueId result) const {
    if (plan_.activations.contains(result)) return Tail::Fate::kRounded;
    const std::set<std::string_view> harmless{"Add",     "Concat", "Flatten",   "Mul",      "Reshape",
                                              "Squeeze", "Sub",    "Transpose", "Unsqueeze"};
    std::set<ValueId> seen{result};
    for (std::vector<ValueId> pending{result}; !pending.empty();) {
      const ValueId id = pending.back();
      pending.pop_back();
      for (const int reader : uses_.consumers(id)) {
        const Node& node = graph_.nodes[reader];
        if (!harmless.contains(node.op)) return Tail::Fate::kPerhapsMagnified;
        if (!plan_.activations.contains(node.outputs[0]) && seen.insert(node.outputs[0]).second)
          pending.push_back(node.outputs[0]);
      }
    }
    return Tail::Fate::kPassedOn;
  }

  void clip_outliers() {
    constexpr int64_t kRunsForAHistogram = 8;
    std::vector<std::pair<Owner*, Histogram>> histograms;
    for (Owner& owner : owners_) {
      if (plan_.activations.at(owner.id).may_clip) histograms.emplace_back(&owner, Histogram(owner.narrow));
    }
    const auto count = [&](const Sample& /*sample*/, std::span<const Tensors> results) {
      bench_.in_parallel(histograms.size(), [&](size_t k, int /*lane*/) {
        histograms[k].second.add(results[0].at(histograms[k].first->id).values<float>());
      });
    };
    watch(bench_, "histograms", affordable_samples(graph_, kRunsForAHistogram, 64), {&probe_}, count);
    const Options& options = bench_.options();
    for (const auto& [owner, histogram] : histograms) {
      owner->narrow = options.method == Method::kMse ? histogram.least_error_range()
                                                     : histogram.percentile_range(options.percentile);
    }
  }

  const Graph& graph_;
  Uses uses_;
  const Plan& plan_;
  std::span<const JudgedTensor> judged_;
  Probe& probe_;
  Bench& bench_;
  std::vector<Owner> owners_;
  std::vector<const Node*> weighted_;
  Calibration calibration_;
};

}  // namespace

Calibration calibrate(const Graph& graph, const Plan& plan, std::span<const JudgedTensor> judged,
                      Probe& probe, Bench& bench) {
  return Calibrator(graph, plan, judged, probe, bench).run();
}

}  // namespace vtakit::quantize
