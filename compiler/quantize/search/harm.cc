#include "compiler/quantize/search/harm.h"

#include <utility>

namespace vtakit::quantize {

Harms measure_harms(const Graph& graph, std::span<const Rounding> roundings, const Setting& counted,
                    const std::set<ValueId>& apart, Switchboard& switchboard) {
  Harms harms;
  std::vector<Setting> settings;
  std::vector<double*> places;
  for (const Rounding& rounding : roundings) {
    Harm& harm = harms[rounding.tensor];
    if (rounding.is_exact) continue;
    Setting setting;
    for (const int node : rounding.layer) {
      const ValueId result = graph.nodes[node].outputs[0];
      if (counted.weights.contains(result)) setting.weights.insert(result);
    }
    if (!rounding.layer.empty() && apart.contains(graph.nodes[rounding.layer[0]].outputs[0])) {
      settings.push_back(std::exchange(setting, {}));
      places.push_back(&harm.weights);
    }
    if (counted.tensors.contains(rounding.tensor)) setting.tensors.insert(rounding.tensor);
    settings.push_back(std::move(setting));
    places.push_back(&harm.tensor);
  }
  const Reals noises =
      switchboard.noise(settings, "harm", affordable_samples(graph, std::ssize(settings), 2, 32));
  for (size_t k = 0; k < places.size(); ++k) *places[k] = noises[k];
  return harms;
}

}  // namespace vtakit::quantize
