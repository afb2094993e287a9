#include "compiler/vta/grids/analysis.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace vtakit::grids {

Analysis::Analysis(const Graph& graph)
    : uses_(graph),
      constants_(graph, uses_),
      transfers_(graph.nodes.size()),
      ranges_(graph.values.size()),
      gains_(graph.values.size(), INFINITY) {
  find_ranges();
  find_gains();
}

Range Analysis::range(ValueId id) const {
  if (!constants_.contains(id)) return ranges_[id];
  Range found{0, 0};
  const auto refusal = accel::refusal_of([&] {
    for (const double value : constants_.reals(id).values) found = hull(found, {value, value});
  });
  return refusal ? Range{} : found;
}

void Analysis::find_ranges() {
  const RangeOf range_of = [&](ValueId id) { return range(id); };
  for (size_t index = 0; index < transfers_.size(); ++index) {
    const Node& node = graph().nodes[index];
    std::optional<Transfer>& transfer = transfers_[index];
    if (const std::optional<LinearLayer> layer = whole_linear_layer(constants_, uses_, node)) {
      for (ValueId id = node.outputs[0]; id != layer->result;
           id = graph().nodes[uses_.sole_consumer(id)].outputs[0])
        transfers_[uses_.producer(id)] = Transfer{};
      transfers_[uses_.producer(layer->result)] = transfer_of(*layer, range_of);
      layers_.emplace(layer->result, *layer);
    } else if (!transfer && !constants_.contains(node.outputs[0])) {
      transfer = transfer_of(constants_, uses_, node, range_of);
    }
    for (const ValueId id : node.outputs) ranges_[id] = transfer ? transfer->range : Range{};
  }
}

// Paths that meet in one rounding add up, and different roundings do not.
void Analysis::find_gains() {
  // Keeps the walk linear in the graph's size.
  constexpr size_t kMaxRoundings = 64;
  constexpr int kUnbounded = -1;
  using Gains = std::map<int, double>;  // By the node that rounds.
  std::vector<Gains> gains(graph().values.size());
  for (const ValueId id : graph().outputs) gains[id][kUnbounded] = INFINITY;
  const auto settle = [&](ValueId id) {
    if (gains[id].size() > kMaxRoundings) gains[id] = {{kUnbounded, INFINITY}};
    gains_[id] = 0;
    for (const auto& [rounding, gain] : gains[id])
      gains_[id] = std::isnan(gain) ? INFINITY : std::max(gains_[id], gain);
    return std::exchange(gains[id], {});
  };

  for (int index = std::ssize(transfers_) - 1; index >= 0; --index) {
    const Node& node = graph().nodes[index];
    std::vector<Gains> onward;
    for (const ValueId id : node.outputs) onward.push_back(settle(id));
    if (node.op == "QuantizeLinear" || is_rounding(node)) onward = {{{index, 1}}};
    if (!transfers_[index]) {
      for (const ValueId id : node.inputs) {
        if (id != kNoValue) gains[id][kUnbounded] = INFINITY;
      }
      continue;
    }
    for (const auto& [input, slope] : transfers_[index]->terms) {
      for (const Gains& of_output : onward) {
        for (const auto& [rounding, gain] : of_output) gains[input][rounding] += slope * gain;
      }
    }
  }
  for (const ValueId id : graph().inputs) settle(id);
}

}  // namespace vtakit::grids
