#include "compiler/quantize/quality/noise.h"

#include <algorithm>

#include "compiler/ops/operators.h"
#include "compiler/quantize/snr.h"

namespace vtakit::quantize {

Noise measure_noise(const Calibrated& model, const Rewritten& rewritten, Bench& bench) {
  constexpr int64_t kRunsToJudge = 4;
  const Yardstick& yardstick = model.yardstick;
  const std::vector<std::pair<ValueId, ValueId>> pairs(rewritten.rounded.begin(), rewritten.rounded.end());
  std::set<ValueId> watched;
  for (const auto& [id, rounded] : pairs) watched.insert(rounded);
  for (const JudgedTensor& tensor : yardstick.tensors()) watched.insert(rewritten.result_of(tensor.id));
  Probe probe(with_sizes_of(bench.first_sample(), rewritten.graph), watched, bench.options().threads);

  std::vector<SnrMeter> meters(pairs.size());
  Yardstick::Errors errors;
  const auto compare = [&](const Sample& /*sample*/, std::span<const Tensors> results) {
    bench.in_parallel(pairs.size(), [&](size_t k, int /*lane*/) {
      meters[k].add(results[0].at(pairs[k].first), results[1].at(pairs[k].second));
    });
    std::vector<Tensor> exact;
    std::vector<Tensor> noisy;
    for (const JudgedTensor& tensor : yardstick.tensors()) {
      exact.push_back(results[0].at(tensor.id));
      noisy.push_back(results[1].at(rewritten.result_of(tensor.id)));
    }
    errors.add(yardstick.compare(exact, noisy));
  };
  watch(bench, "noise", affordable_samples(model.sized, kRunsToJudge, 48), {model.probe.get(), &probe},
        compare);

  Noise noise{.worst = yardstick.noise(errors)};
  for (size_t output = 0; output < model.sized.outputs.size(); ++output) {
    noise.outputs.push_back({model.sized.output_names[output], to_decibels(yardstick.noise(errors, output))});
  }
  for (size_t k = 0; k < pairs.size(); ++k) noise.tensors_db[pairs[k].first] = meters[k].decibels();
  return noise;
}

std::vector<LayerNoise> rank_layers(const Calibrated& model, const Widths& widths,
                                    std::span<const Rounding> roundings, const Noise& noise,
                                    const Harms& harms) {
  const Graph& graph = model.sized;
  const auto decibels_of = [&](ValueId id) {
    return noise.tensors_db.contains(id) ? noise.tensors_db.at(id) : HUGE_VAL;
  };
  // What comes from float is rounded for the sake of the layers that read it, so they answer for it.
  std::map<int, double> harm_of_inputs;
  for (const Rounding& rounding : roundings) {
    if (!rounding.layer.empty()) continue;
    for (const int reader : rounding.readers) harm_of_inputs[reader] += harms.at(rounding.tensor).total();
  }

  std::vector<LayerNoise> layers;
  for (const Rounding& rounding : roundings) {
    if (rounding.layer.empty()) continue;
    const Node& head = graph.nodes[rounding.layer[0]];
    if (ops::is_view(head) || head.op == "Transpose") continue;
    LayerNoise layer{
        .name = head.name,
        .op = head.op,
        .result_bits = widths.activation_bits(model.plan, rounding.tensor),
        .output_db = to_decibels(harms.at(rounding.tensor).total() + harm_of_inputs[rounding.layer[0]]),
        .result_db = decibels_of(rounding.tensor),
        .input_db = HUGE_VAL};
    for (const ValueId input : data_inputs(graph, head)) {
      if (!model.plan.activations.contains(input) || model.plan.masks.contains(input)) continue;
      layer.input_bits = std::max(layer.input_bits, widths.activation_bits(model.plan, input));
      layer.input_db = std::min(layer.input_db, decibels_of(input));
    }
    const auto filters = model.filters.find({head.outputs[0], widths.weight_bits(head.outputs[0])});
    if (filters != model.filters.end()) {
      layer.weight_bits = filters->first.second;
      layer.weights_db = filters->second.snr_db;
    }
    layers.push_back(std::move(layer));
  }
  std::ranges::stable_sort(layers, {}, &LayerNoise::output_db);
  return layers;
}

}  // namespace vtakit::quantize
