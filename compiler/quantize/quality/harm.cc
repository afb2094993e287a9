#include "compiler/quantize/quality/harm.h"

#include <algorithm>
#include <cmath>

#include "compiler/ops/operators.h"

namespace vtakit::quantize {

double host_work(const Graph& graph, const Node& node) {
  // To compute, store and load an element takes about as long as this many multiply-adds in a product.
  constexpr int64_t kElementWork = 16;
  const bool writes =
      node.outputs[0] != kNoValue && graph.type(node.outputs[0]).is_static() && !ops::is_view(node);
  const int64_t elements = writes ? element_count(graph.type(node.outputs[0]).shape) : 0;
  return static_cast<double>(ops::multiply_adds(graph, node) + kElementWork * elements);
}

// By work and not by the clock, so that every machine writes the same file.
int64_t affordable_samples(const Graph& graph, int64_t runs, int64_t least, int64_t most) {
  constexpr double kBudget = 2e11;
  double work = 1;
  for (const Node& node : graph.nodes) work += host_work(graph, node);
  return std::clamp(static_cast<int64_t>(kBudget / work) / runs, least, most);
}

std::vector<Rounding> Harms::unmeasured(std::span<const Rounding> roundings,
                                        const Calibration& calibration) const {
  constexpr double kLikeScales = 0.1;
  std::vector<Rounding> unknown;
  std::ranges::copy_if(roundings, std::back_inserter(unknown), [&](const Rounding& rounding) {
    const auto known = known_.find(rounding.tensor);
    const float scale = calibration.grids.at(rounding.tensor).scale;
    return !rounding.is_exact &&
           (known == known_.end() || std::abs(known->second.scale / scale - 1) > kLikeScales);
  });
  return unknown;
}

void Harms::measure(const Graph& graph, std::span<const Rounding> roundings, const Calibration& calibration,
                    Switchboard& switchboard) {
  if (roundings.empty()) return;
  std::vector<Setting> settings;
  for (const Rounding& rounding : roundings) {
    Setting& setting = settings.emplace_back(Setting{.tensors = {rounding.tensor}});
    for (const int node : rounding.layer) setting.weights.insert(graph.nodes[node].outputs[0]);
  }
  const Reals noises =
      switchboard.noise(settings, "harm", affordable_samples(graph, std::ssize(calibration.grids), 2, 32));
  for (size_t k = 0; k < roundings.size(); ++k) {
    known_[roundings[k].tensor] = {calibration.grids.at(roundings[k].tensor).scale, noises[k]};
  }
}

}  // namespace vtakit::quantize
