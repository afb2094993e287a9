#include "compiler/quantize/search/switchboard.h"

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

Setting all_roundings(const Plan& plan) {
  Setting setting{.weights = plan.results};
  for (const auto& [id, activation] : plan.activations) setting.tensors.insert(id);
  return setting;
}

Switchboard::Switchboard(const Calibrated& model, const Rewritten& rewritten, Bench& bench)
    : model_(model), bench_(bench) {
  Graph noisy = with_sizes_of(bench.first_sample(), rewritten.graph);
  const Wiring wiring(model.sized, rewritten, noisy, switches_);
  for (const JudgedTensor& tensor : model.yardstick.tensors())
    judged_.push_back(wiring.switched(rewritten.result_of(tensor.id)));
  probe_.emplace(std::move(noisy), std::set(judged_.begin(), judged_.end()), bench.options().threads);
}

std::vector<Tensor> Switchboard::run(const Sample& sample, const Setting& setting, int lane) {
  std::vector<Tensor> inputs = sample.inputs;
  for (const auto& [kind, id] : switches_) {
    inputs.emplace_back(DType::kBool, Shape{}).bytes()[0] =
        static_cast<std::byte>((setting.*kind).contains(id));
  }
  const Tensors results = probe_->run(inputs, lane);
  std::vector<Tensor> judged;
  for (const ValueId id : judged_) judged.push_back(results.at(id));
  return judged;
}

// A search returns to the same samples, so their exact results are kept while they take little memory.
void Switchboard::run_exactly(std::span<const Sample> group) {
  constexpr int64_t kKeptElements = int64_t{16} << 20;
  int64_t elements = 0;
  for (const JudgedTensor& tensor : model_.yardstick.tensors())
    elements += element_count(model_.sized.type(tensor.id).shape);
  if (elements * std::ssize(exact_) > kKeptElements) exact_.clear();
  std::vector<const Sample*> missing;
  for (const Sample& sample : group) {
    if (exact_.try_emplace(sample.index).second) missing.push_back(&sample);
  }
  const auto fill = [&](size_t k, int lane) { exact_.at(missing[k]->index) = run(*missing[k], {}, lane); };
  bench_.in_parallel(missing.size(), fill, probe_->lanes());
}

Reals Switchboard::noise(std::span<const Setting> settings, std::string_view pass, int64_t most) {
  std::vector<Yardstick::Errors> errors(settings.size());
  const int group_size = settings.size() == 1 ? probe_->lanes() : 1;
  bench_.for_each_group(pass, most, group_size, [&](std::span<const Sample> group) {
    run_exactly(group);
    std::vector<Yardstick::Errors> parts(group.size() * settings.size());
    const auto measure = [&](size_t k, int lane) {
      const Sample& sample = group[k / settings.size()];
      parts[k] =
          model_.yardstick.compare(exact_.at(sample.index), run(sample, settings[k % settings.size()], lane));
    };
    bench_.in_parallel(parts.size(), measure, probe_->lanes());
    for (size_t k = 0; k < parts.size(); ++k) errors[k % settings.size()].add(parts[k]);
  });
  Reals noises;
  for (const Yardstick::Errors& each : errors) noises.push_back(model_.yardstick.noise(each));
  return noises;
}

double Switchboard::noise(const Setting& setting) {
  constexpr int64_t kRunsOfASearch = 16;
  if (!searched_.contains(setting)) {
    searched_[setting] =
        noise({&setting, 1}, "search", affordable_samples(model_.sized, kRunsOfASearch, 16, 256))[0];
  }
  return searched_.at(setting);
}

}  // namespace vtakit::quantize
