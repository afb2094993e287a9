#include "compiler/quantize/quality/switchboard.h"

#include <algorithm>

#include "compiler/ops/builder.h"

namespace vtakit::quantize {

// Wherever the quantised graph reads something else than the float one, puts a Where between the two.
class Switchboard::Wiring {
 public:
  Wiring(const Graph& exact, const Rewritten& rewritten, Graph& noisy, std::vector<Switch>& switches)
      : exact_(exact), noisy_(noisy), build_(noisy), switches_(switches) {
    const Uses uses(exact);
    std::map<ValueId, ValueId> original_of;
    for (const auto& [id, rounded] : rewritten.rounded) original_of[rounded] = id;

    for (Node& node : std::exchange(noisy.nodes, {})) {
      const ValueId result = node.outputs[0];
      build_.named(node.name);
      if (result != kNoValue && result < std::ssize(exact.values))
        rewire(node, exact.nodes[uses.producer(result)]);
      noisy.nodes.push_back(std::move(node));
      if (original_of.contains(result))
        switched_[result] =
            choice({&Setting::tensors, original_of.at(result)}, result, original_of.at(result));
    }
  }

  ValueId switched(ValueId id) const { return switched_.contains(id) ? switched_.at(id) : id; }

 private:
  void rewire(Node& node, const Node& original) {
    for (size_t k = 0; k < node.inputs.size(); ++k) {
      ValueId& input = node.inputs[k];
      if (switched_.contains(input)) {
        input = switched_.at(input);
      } else if (input != original.input(k)) {
        const ValueId plain = original.input(k) == kNoValue
                                  ? build_.scalar(DType::kFloat32, 0)
                                  : build_.constant(*exact_.constant(original.input(k)));
        input = choice({&Setting::weights, node.outputs[0]}, input, plain);
      }
    }
  }

  ValueId choice(const Switch& added, ValueId on, ValueId off) {
    const ValueId is_on = noisy_.add_input(fmt::format("switch {}", switches_.size()), {DType::kBool, {}});
    switches_.push_back(added);
    return build_.add("Where", {is_on, on, off});
  }

  const Graph& exact_;
  Graph& noisy_;
  Builder build_;
  std::vector<Switch>& switches_;
  std::map<ValueId, ValueId> switched_;  // By the result of a DequantizeLinear.
};

Switchboard::Switchboard(const Graph& exact, const Rewritten& rewritten, const Yardstick& yardstick,
                         const Dataset& samples, const Options& options)
    : yardstick_(yardstick), samples_(samples), options_(options) {
  Graph noisy = with_sizes_of(samples.sample(0), rewritten.graph);
  const Wiring wiring(exact, rewritten, noisy, switches_);
  for (const JudgedTensor& tensor : yardstick.tensors())
    judged_.push_back(wiring.switched(rewritten.result_of(tensor.id)));
  probe_.emplace(std::move(noisy), std::set(judged_.begin(), judged_.end()), options.threads);
}

Reals Switchboard::noise(std::span<const Setting> settings, std::string_view pass, int64_t most) {
  // With every switch off the model is exact, so that run comes first.
  std::vector<Setting> runs(1);
  runs.insert(runs.end(), settings.begin(), settings.end());

  // Runs that are stacked like samples each get a thread.
  const auto run_together = [&](std::span<const Tensor> sample, std::span<const Setting> group) {
    std::vector<Tensor> inputs(sample.begin(), sample.end());
    for (const auto& [kind, id] : switches_) {
      Tensor& positions = inputs.emplace_back(DType::kBool, Shape{std::ssize(group)});
      for (size_t k = 0; k < group.size(); ++k)
        positions.bytes()[k] = static_cast<std::byte>((group[k].*kind).contains(id));
    }
    return probe_->run(inputs);
  };
  const auto reading_of = [&](const std::map<ValueId, Tensor>& stacks, size_t run, size_t count) {
    Yardstick::Reading reading;
    for (const ValueId id : judged_) {
      const std::span<const float> values = stacks.at(id).values<float>();
      reading.push_back(values.subspan(run * values.size() / count, values.size() / count));
    }
    return reading;
  };

  std::vector<Yardstick::Errors> errors(runs.size());
  const auto measure = [&](std::span<const Tensor> sample) {
    std::map<ValueId, Tensor> first_stacks;
    Yardstick::Reading exact;
    for (size_t first = 0; first < runs.size(); first += options_.threads) {
      const size_t count = std::min<size_t>(options_.threads, runs.size() - first);
      const std::map<ValueId, Tensor> stacks = run_together(sample, std::span(runs).subspan(first, count));
      if (first == 0) exact = reading_of(first_stacks = stacks, 0, count);
      for (size_t k = 0; k < count; ++k)
        yardstick_.compare(exact, reading_of(stacks, k, count), errors[first + k]);
    }
  };
  for_each_sample(samples_, pass, options_.progress, measure, most);

  Reals noises;
  for (const Yardstick::Errors& each : std::span(errors).subspan(1)) noises.push_back(yardstick_.noise(each));
  return noises;
}

}  // namespace vtakit::quantize
