#include "compiler/quantize/calibration.h"

#include <set>

#include "compiler/quantize/probe.h"
#include "compiler/quantize/tail.h"
#include "support/integers.h"

namespace vtakit::quantize {
namespace {

// How many of each product's sums, over all the samples, its correlations come from.
constexpr int64_t kCorrelatedSums = 2048;

class Calibrator {
 public:
  Calibrator(const Graph& graph, const Plan& plan, const Dataset& samples, const Options& options)
      : graph_(graph), plan_(plan), samples_(samples), options_(options) {
    for (const auto& [id, activation] : plan.activations) ranges_[activation.grid_of] = {};
    for (const Node& node : graph.nodes) {
      if (!plan.quantizes(node) || !filters_of(graph, node)) continue;
      weighted_.push_back(&node);
      calibration_.correlations.try_emplace(node.outputs[0], graph, node);
    }
  }

  Calibration run() && {
    std::set<ValueId> watched;
    for (const auto& [id, range] : ranges_) watched.insert(id);
    for (const Node* product : weighted_) watched.insert(product->inputs[0]);
    Probe probe(graph_, watched, options_.threads);

    gather_statistics(probe);
    drop_what_readers_ignore();
    if (options_.method != Method::kMinMax) clip_outliers(probe);
    for (const auto& [id, activation] : plan_.activations) {
      calibration_.grids[id] = grid_over(ranges_.at(activation.grid_of));
    }
    return std::move(calibration_);
  }

 private:
  void gather_statistics(Probe& probe) {
    for_each_sample(samples_, "ranges", options_.progress, [&](std::span<const Tensor> sample) {
      const std::map<ValueId, Tensor> tensors = probe.run(sample);
      for (auto& [id, range] : ranges_) {
        range.include(tensors.at(id).values<float>());
      }
      for (const Node* product : weighted_) {
        calibration_.correlations.at(product->outputs[0])
            .add(tensors.at(product->inputs[0]), ceil_div(kCorrelatedSums, samples_.size()));
      }
    });
  }

  // A Sigmoid is flat at both ends, and a GELU at one, where steps of the grid would be wasted.
  void drop_what_readers_ignore() {
    const Uses uses(graph_);
    for (auto& [id, range] : ranges_) {
      const Tail tail(graph_, uses, id, Tail::Operands::kScalars);
      if (!tail.empty()) range = tail.telling_part(graph_, range, fate_of(uses, tail.result()));
    }
  }

  // Follows a value in float until it is rounded or leaves the model. A division, for one, can make much of a
  // tiny error.
  Tail::Fate fate_of(const Uses& uses, ValueId result) const {
    if (plan_.activations.contains(result)) return Tail::Fate::kRounded;
    const std::set<std::string_view> harmless{"Add",     "Concat", "Flatten",   "Mul",      "Reshape",
                                              "Squeeze", "Sub",    "Transpose", "Unsqueeze"};
    std::set<ValueId> seen{result};
    for (std::vector<ValueId> pending{result}; !pending.empty();) {
      const ValueId id = pending.back();
      pending.pop_back();
      for (const int reader : uses.consumers(id)) {
        const Node& node = graph_.nodes[reader];
        if (!harmless.contains(node.op)) return Tail::Fate::kPerhapsMagnified;
        if (!plan_.activations.contains(node.outputs[0]) && seen.insert(node.outputs[0]).second)
          pending.push_back(node.outputs[0]);
      }
    }
    return Tail::Fate::kPassedOn;
  }

  void clip_outliers(Probe& probe) {
    std::map<ValueId, Histogram> histograms;
    for (const auto& [id, range] : ranges_) {
      if (plan_.activations.at(id).may_clip) histograms.emplace(id, range);
    }
    for_each_sample(samples_, "histograms", options_.progress, [&](std::span<const Tensor> sample) {
      const std::map<ValueId, Tensor> tensors = probe.run(sample);
      for (auto& [id, histogram] : histograms) histogram.add(tensors.at(id).values<float>());
    });
    for (const auto& [id, histogram] : histograms) {
      ranges_[id] = options_.method == Method::kMse ? histogram.least_error_range()
                                                    : histogram.percentile_range(options_.percentile);
    }
  }

  const Graph& graph_;
  const Plan& plan_;
  const Dataset& samples_;
  const Options& options_;
  std::map<ValueId, Range> ranges_;  // Of the activations that have a grid of their own.
  std::vector<const Node*> weighted_;
  Calibration calibration_;
};

}  // namespace

Calibration calibrate(const Graph& graph, const Plan& plan, const Dataset& samples, const Options& options) {
  return Calibrator(graph, plan, samples, options).run();
}

}  // namespace vtakit::quantize
