#include "compiler/quantize/calibration/calibration.h"

#include <algorithm>
#include <set>
#include <utility>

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
  Calibrator(const Graph& graph, Plan& plan, std::span<const JudgedTensor> judged, Probe& probe, Bench& bench)
      : graph_(graph), uses_(graph), plan_(plan), judged_(judged), probe_(probe), bench_(bench) {
    for (const auto& [id, activation] : plan.activations) {
      if (activation.grid_of == id)
        owners_.push_back(
            {.tensors = {id}, .symmetry = activation.symmetry, .may_clip = activation.may_clip});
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
    for (const auto& [part, whole] : plan_.joinable) join_if_alike(owner_of(part), owner_of(whole));
    std::erase_if(owners_, [](const Owner& owner) { return owner.tensors.empty(); });
    for (Owner& owner : owners_) settle_symmetry(owner);
    if (bench_.options().method != Method::kMinMax) clip_outliers();
    for (const auto& [mask, scores] : plan_.masks) make_room_to_hide(mask, scores);
    for (const Owner& owner : owners_) {
      const auto over = owner.symmetry == Symmetry::kAlways ? symmetric_grid_over : grid_over;
      calibration_.grids[owner.id()] = {over(owner.narrow, 8), over(owner.wide, 16)};
    }
    for (const auto& [id, activation] : plan_.activations)
      calibration_.grids[id] = calibration_.grids.at(activation.grid_of);
    return std::move(calibration_);
  }

 private:
  // The activations that decide a pair of grids, and the ranges of those.
  struct Owner {
    std::vector<ValueId> tensors;  // One, until others join it.
    Symmetry symmetry;
    bool may_clip;
    Range narrow;
    Range wide;
    double least_width = 0;  // Among the tensors' own ranges.

    ValueId id() const { return tensors.front(); }
  };

  Owner& owner_of(ValueId id) {
    const ValueId grid = plan_.activations.at(id).grid_of;
    return *std::ranges::find_if(
        owners_, [&](const Owner& owner) { return std::ranges::count(owner.tensors, grid) > 0; });
  }

  void include(Owner& owner, std::span<const float> values) const {
    if (!plan_.masks.contains(owner.id())) return owner.narrow.include(values);
    for (const float value : values) {
      if (value > kMaskedOut) owner.narrow.include(value);
    }
  }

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
              include(owners_[k], tensors.at(owners_[k].id()).values<float>());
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
    const Tail tail(graph_, uses_, owner.id(), Tail::Operands::kScalars);
    if (!tail.empty()) {
      const Tail::Fate fate = fate_of(tail.result());
      owner.narrow = tail.telling_part(graph_, owner.narrow, fate, 8);
      owner.wide = tail.telling_part(graph_, owner.wide, fate, 16);
    }
    owner.least_width = owner.narrow.width();
  }

  // One grid spares a Concat its copy, which is worth up to about a bit and a half to the other readers.
  void join_if_alike(Owner& part, Owner& whole) {
    constexpr double kMostWidening = 3;
    Range both = whole.narrow;
    both.include(part.narrow);
    const double least_width = std::min(part.least_width, whole.least_width);
    if (&part == &whole || both.width() > kMostWidening * least_width) return;
    for (auto& [id, activation] : plan_.activations) {
      if (activation.grid_of == part.id()) activation.grid_of = whole.id();
    }
    std::ranges::copy(std::exchange(part.tensors, {}), std::back_inserter(whole.tensors));
    whole.symmetry = std::max(whole.symmetry, part.symmetry);
    whole.may_clip = whole.may_clip && part.may_clip;
    whole.narrow = both;
    whole.wide.include(part.wide);
    whole.least_width = least_width;
  }

  // Queries lose little on a symmetric grid, but probabilities would lose half of their steps.
  static void settle_symmetry(Owner& owner) {
    constexpr double kMostWidening = 1.5;
    if (owner.symmetry == Symmetry::kIfCheap &&
        owner.narrow.mirrored().width() <= kMostWidening * owner.narrow.width()) {
      owner.symmetry = Symmetry::kAlways;
    }
  }

  // A mask's grid saturates where the greatest score that it hides falls far below the least that it keeps.
  // It reaches there even if the samples hid nothing, since other inputs may.
  void make_room_to_hide(ValueId mask, const std::vector<ValueId>& scores) {
    constexpr double kNegligible = 20;  // e to the minus this is no share at all, even in 16 bits.
    const Tensor* constant = graph_.constant(mask);
    if (constant != nullptr && std::ranges::min(constant->values<float>()) > kMaskedOut) return;
    double spread = 0;
    for (const ValueId id : scores) spread = std::max(spread, owner_of(id).wide.width());
    Owner& owner = owner_of(mask);
    owner.narrow.min -= spread + kNegligible;
    owner.wide.min -= spread + kNegligible;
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
      if (owner.may_clip) histograms.emplace_back(&owner, Histogram(owner.narrow));
    }
    const auto count = [&](const Sample& /*sample*/, std::span<const Tensors> results) {
      bench_.in_parallel(histograms.size(), [&](size_t k, int /*lane*/) {
        for (const ValueId id : histograms[k].first->tensors)
          histograms[k].second.add(results[0].at(id).values<float>());
      });
    };
    watch(bench_, "histograms", affordable_samples(graph_, kRunsForAHistogram, 64), {&probe_}, count);
    const Options& options = bench_.options();
    for (const auto& [owner, histogram] : histograms) {
      owner->narrow = options.method == Method::kMse
                          ? histogram.least_error_range(owner->symmetry == Symmetry::kAlways)
                          : histogram.percentile_range(options.percentile);
    }
  }

  const Graph& graph_;
  Uses uses_;
  Plan& plan_;
  std::span<const JudgedTensor> judged_;
  Probe& probe_;
  Bench& bench_;
  std::vector<Owner> owners_;
  std::vector<const Node*> weighted_;
  Calibration calibration_;
};

}  // namespace

Calibration calibrate(const Graph& graph, Plan& plan, std::span<const JudgedTensor> judged, Probe& probe,
                      Bench& bench) {
  return Calibrator(graph, plan, judged, probe, bench).run();
}

}  // namespace vtakit::quantize
