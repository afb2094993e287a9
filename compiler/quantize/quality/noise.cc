#include "compiler/quantize/quality/noise.h"

#include <algorithm>

#include "compiler/ops/operators.h"
#include "compiler/quantize/snr.h"

namespace vtakit::quantize {

Noise measure_noise(const Graph& exact, const Rewritten& rewritten, const Yardstick& yardstick,
                    const Dataset& samples, const Options& options) {
  std::set<ValueId> exact_ids;
  std::set<ValueId> noisy_ids;
  for (const auto& [id, rounded] : rewritten.rounded) {
    exact_ids.insert(id);
    noisy_ids.insert(rounded);
  }
  for (const JudgedTensor& tensor : yardstick.tensors()) {
    exact_ids.insert(tensor.id);
    noisy_ids.insert(rewritten.result_of(tensor.id));
  }
  Probe exact_probe(exact, exact_ids, options.threads);
  Probe noisy_probe(with_sizes_of(samples.sample(0), rewritten.graph), noisy_ids, options.threads);

  std::map<ValueId, SnrMeter> meters;
  Yardstick::Errors errors;
  for_each_sample(samples, "noise", options.progress, [&](std::span<const Tensor> sample) {
    const std::map<ValueId, Tensor> exact_tensors = exact_probe.run(sample);
    const std::map<ValueId, Tensor> noisy_tensors = noisy_probe.run(sample);
    for (const auto& [id, rounded] : rewritten.rounded)
      meters[id].add(exact_tensors.at(id), noisy_tensors.at(rounded));
    Yardstick::Reading exact_reading;
    Yardstick::Reading noisy_reading;
    for (const JudgedTensor& tensor : yardstick.tensors()) {
      exact_reading.push_back(exact_tensors.at(tensor.id).values<float>());
      noisy_reading.push_back(noisy_tensors.at(rewritten.result_of(tensor.id)).values<float>());
    }
    yardstick.compare(exact_reading, noisy_reading, errors);
  });

  Noise noise{.worst = yardstick.noise(errors)};
  for (size_t output = 0; output < exact.outputs.size(); ++output) {
    noise.outputs.push_back({exact.output_names[output], to_decibels(yardstick.noise(errors, output))});
  }
  for (const auto& [id, meter] : meters) noise.tensors_db[id] = meter.decibels();
  return noise;
}

std::vector<LayerNoise> rank_layers(const Graph& exact, const Rewritten& rewritten,
                                    std::span<const Rounding> roundings, const Noise& noise,
                                    const Harms& harms) {
  // What comes from float is rounded for the sake of the layers that read it, so they answer for it.
  std::map<int, double> harm_of_inputs;
  for (const Rounding& rounding : roundings) {
    if (!rounding.layer.empty()) continue;
    for (const int reader : rounding.readers) harm_of_inputs[reader] += harms.of(rounding);
  }

  std::vector<LayerNoise> layers;
  for (const Rounding& rounding : roundings) {
    if (rounding.layer.empty()) continue;
    const Node& head = exact.nodes[rounding.layer[0]];
    if (ops::is_view(head) || head.op == "Transpose") continue;
    LayerNoise& layer = layers.emplace_back(
        LayerNoise{.name = head.name,
                   .op = head.op,
                   .output_db = to_decibels(harms.of(rounding) + harm_of_inputs[rounding.layer[0]]),
                   .result_db = noise.tensors_db.at(rounding.tensor),
                   .input_db = HUGE_VAL});
    for (const ValueId input : data_inputs(exact, head)) {
      if (noise.tensors_db.contains(input))
        layer.input_db = std::min(layer.input_db, noise.tensors_db.at(input));
    }
    if (rewritten.weights_db.contains(head.outputs[0]))
      layer.weights_db = rewritten.weights_db.at(head.outputs[0]);
  }
  std::ranges::stable_sort(layers, {}, &LayerNoise::output_db);
  return layers;
}

}  // namespace vtakit::quantize
