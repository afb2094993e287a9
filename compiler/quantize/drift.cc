#include "compiler/quantize/drift.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/quantize/calibration/tail.h"
#include "compiler/quantize/filters.h"
#include "compiler/quantize/probe.h"
#include "compiler/quantize/snr.h"

namespace vtakit::quantize {
namespace {

// A mean needs fewer samples than an extreme does.
constexpr int64_t kSamplesToLearnFrom = 64;
constexpr int64_t kRunsForAnOffset = 8;
// Each channel starts as if this many of its elements had been seen to be right.
constexpr float kPriorElements = 16;

// The float model and the quantised one in one graph. Each offset is a running mean, which is brought up to
// date and applied before the next layer runs, so one pass settles all layers.
struct Twins {
  // An input that is fed the value of an output from the run before.
  struct Carried {
    Tensor start;
    ValueId next;
  };

  // Its inputs are the model's; a scalar, 1 to learn from the sample and 0 not to; and the carried values.
  Graph graph;
  std::vector<Carried> carried;
  std::map<ValueId, ValueId> offsets;                // In steps of the bias, by the product's result.
  std::vector<std::pair<ValueId, ValueId>> outputs;  // Exact and noisy.
};

class TwinBuilder {
 public:
  TwinBuilder(const Calibrated& model, const Rewritten& rewritten)
      : original_(model.sized),
        uses_(original_),
        model_(model),
        rewritten_(rewritten),
        twins_{.graph = original_},
        build_(twins_.graph),
        learning_(twins_.graph.add_input("learning", {DType::kFloat32, {}})) {}

  // `noisy` is the rewritten graph with the sizes of the samples.
  Twins run(const Graph& noisy) && {
    for (const ValueId id : noisy.inputs) copies_[id] = id;
    for (Node node : noisy.nodes) {
      const ValueId result = node.outputs[0];
      for (ValueId& id : node.inputs) id = copy_of(noisy, id);
      for (ValueId& id : node.outputs) id = copy_of(noisy, id);
      twins_.graph.nodes.push_back(std::move(node));
      if (rewritten_.biases.contains(result)) copies_[result] = with_offset(result);
    }
    for (const JudgedTensor& tensor : model_.yardstick.tensors()) {
      twins_.outputs.emplace_back(tensor.id, copy_of(noisy, rewritten_.result_of(tensor.id)));
    }
    return std::move(twins_);
  }

 private:
  ValueId copy_of(const Graph& noisy, ValueId id) {
    if (id == kNoValue) return id;
    const auto [entry, is_new] = copies_.try_emplace(id, static_cast<ValueId>(twins_.graph.values.size()));
    if (is_new) twins_.graph.values.push_back(noisy.values[id]);
    return entry->second;
  }

  ValueId with_offset(ValueId exact) {
    const Node& product = original_.nodes[uses_.producer(exact)];
    const int64_t axis = channel_axis(original_, product);
    const ValueId noisy = copies_.at(exact);
    build_.named(product.name + "/offset");

    const ValueId weight = relevance(exact);
    const ValueId error = build_.add("Mul", {build_.add("Sub", {exact, noisy}), weight});
    const ValueId mean =
        build_.add("Div", {running_sum(error, axis, 0), running_sum(weight, axis, kPriorElements)});
    const ValueId step =
        build_.constant(Tensor::of(build_.type(mean).shape, rewritten_.biases.at(exact).steps));
    const ValueId steps = twins_.offsets[exact] = build_.add("Round", {build_.add("Div", {mean, step})});
    return build_.add("Add", {noisy, build_.add("Mul", {steps, step})});
  }

  // The square of the slope of what follows each element. To even out errors that a ReLU hides would only
  // move them to where it does not.
  ValueId relevance(ValueId result) {
    ValueId rounded = result;
    while (!model_.grids.contains(rounded))
      rounded = original_.nodes[uses_.sole_consumer(rounded)].outputs[0];
    const ValueId nudge = build_.constant(Tensor::of<float>({}, {model_.grids.at(rounded).narrow.scale}));

    const Tail tail(original_, uses_, result, Tail::Operands::kAny);
    const ValueId nudged = tail.replay(build_, build_.add("Add", {result, nudge}));
    const ValueId slope = build_.add("Div", {build_.add("Sub", {nudged, tail.result()}), nudge});
    return build_.add("Mul", {slope, slope});
  }

  // For each index of `axis`, over all the samples learnt from.
  ValueId running_sum(ValueId terms, int64_t axis, float start) {
    Ints others(build_.type(terms).rank());
    std::iota(others.begin(), others.end(), 0);
    std::erase(others, axis);
    const ValueId sum = others.empty() ? terms : build_.add("ReduceSum", {terms, build_.ints(others)});
    const TensorType type = build_.type(sum);
    const ValueId before = twins_.graph.add_input(fmt::format("carried {}", twins_.carried.size()), type);
    const ValueId after = build_.add("Add", {before, build_.add("Mul", {sum, learning_})});
    twins_.carried.push_back({Tensor::of(type.shape, std::vector(element_count(type.shape), start)), after});
    return after;
  }

  const Graph& original_;
  Uses uses_;
  const Calibrated& model_;
  const Rewritten& rewritten_;
  Twins twins_;
  Builder build_;
  ValueId learning_;
  std::map<ValueId, ValueId> copies_;  // By the value in the noisy graph.
};

class DriftCorrector {
 public:
  DriftCorrector(Twins twins, Bench& bench)
      : twins_(std::move(twins)),
        bench_(bench),
        probe_(twins_.graph, watched(), bench.options().threads, /*most_lanes=*/1) {
    for (const Twins::Carried& carried : twins_.carried) blank_.push_back(carried.start);
    learnt_ = blank_;
  }

  // The offsets, by the product's result.
  std::map<ValueId, Tensor> learn(int64_t samples) {
    std::map<ValueId, Tensor> offsets;
    const auto learn_from = [&](std::span<const Sample> one) {
      const Tensors tensors = run(one[0].inputs, learnt_, /*learning=*/true);
      for (size_t k = 0; k < learnt_.size(); ++k) learnt_[k] = tensors.at(twins_.carried[k].next);
      for (const auto& [result, id] : twins_.offsets) offsets[result] = tensors.at(id);
    };
    bench_.for_each_group("biases", samples, 1, learn_from);
    return offsets;
  }

  bool offsets_help(int64_t samples) {
    std::vector<SnrMeter> without(twins_.outputs.size());
    std::vector<SnrMeter> with(twins_.outputs.size());
    const auto compare_on = [&](std::span<const Sample> one) {
      measure(run(one[0].inputs, blank_, /*learning=*/false), without);
      measure(run(one[0].inputs, learnt_, /*learning=*/false), with);
    };
    bench_.for_each_group("comparing", samples, 1, compare_on);
    double gain = 0;
    for (size_t k = 0; k < with.size(); ++k) gain += without[k].relative_error() - with[k].relative_error();
    return gain > 0;
  }

 private:
  std::set<ValueId> watched() const {
    std::set<ValueId> ids;
    for (const Twins::Carried& carried : twins_.carried) ids.insert(carried.next);
    for (const auto& [result, id] : twins_.offsets) ids.insert(id);
    for (const auto& [exact, noisy] : twins_.outputs) ids.insert({exact, noisy});
    return ids;
  }

  std::map<ValueId, Tensor> run(std::span<const Tensor> sample, const std::vector<Tensor>& carried,
                                bool learning) {
    std::vector<Tensor> inputs(sample.begin(), sample.end());
    inputs.push_back(Tensor::of<float>({}, {learning ? 1.0F : 0.0F}));
    inputs.insert(inputs.end(), carried.begin(), carried.end());
    return probe_.run(inputs);
  }

  void measure(const std::map<ValueId, Tensor>& tensors, std::vector<SnrMeter>& meters) const {
    for (size_t k = 0; k < meters.size(); ++k) {
      meters[k].add(tensors.at(twins_.outputs[k].first), tensors.at(twins_.outputs[k].second));
    }
  }

  Twins twins_;
  Bench& bench_;
  Probe probe_;
  // The carried values.
  std::vector<Tensor> blank_;
  std::vector<Tensor> learnt_;
};

}  // namespace

void correct_drift(const Calibrated& model, Bench& bench, Rewritten& rewritten) {
  if (rewritten.biases.empty()) return;
  const Graph noisy = with_sizes_of(bench.first_sample(), rewritten.graph);
  DriftCorrector corrector(TwinBuilder(model, rewritten).run(noisy), bench);
  const int64_t samples =
      affordable_samples(model.sized, kRunsForAnOffset, kSamplesToLearnFrom / 2, kSamplesToLearnFrom);
  const std::map<ValueId, Tensor> offsets = corrector.learn(samples);
  const auto is_finite = [](const auto& entry) { return all_finite(entry.second.template values<float>()); };
  if (!std::ranges::all_of(offsets, is_finite) || !corrector.offsets_help(samples / 4)) return;
  for (const auto& [result, steps] : offsets) rewritten.move_bias(result, steps.values<float>());
}

}  // namespace vtakit::quantize
