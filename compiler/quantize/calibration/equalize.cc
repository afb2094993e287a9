#include "compiler/quantize/calibration/equalize.h"

#include <algorithm>
#include <cmath>

#include "compiler/passes/passes.h"
#include "compiler/quantize/calibration/channels.h"
#include "compiler/quantize/filters.h"
#include "compiler/quantize/probe.h"
#include "compiler/quantize/slices.h"

namespace vtakit::quantize {
namespace {

// What the samples and the weights say about the channels that share a factor.
struct Evidence {
  double fill = 0;        // The largest share of its grid that one of them spans.
  double importance = 0;  // Their largest share in a sum, against the channel that has most.
  int64_t values = 0;     // The most values other than zero that one of them was seen to have.

  // A channel does not grow to fill the grid: that would clip it on other inputs, and magnify the rounding of
  // the weights that read it. The less has been seen of it, the less it grows.
  double factor() const {
    constexpr double kLargestRoom = 64;
    constexpr double kStrength = 0.75;
    constexpr double kValuesForHalfStrength = 2048;
    if (fill == 0) return 1;
    const auto seen = static_cast<double>(values);
    return std::pow(std::clamp(importance / fill, 1.0, kLargestRoom),
                    kStrength * seen / (seen + kValuesForHalfStrength));
  }
};

struct ChannelRecord {
  Range range;
  int64_t nonzero_values = 0;
};

using ChannelRecords = std::map<ValueId, std::vector<ChannelRecord>>;

ChannelRecords watch_channels(const Graph& graph, const FreeChannels& channels,
                              const std::set<ValueId>& watched, Bench& bench) {
  ChannelRecords records;
  for (const ValueId id : watched) records[id].resize(channels.tensors.at(id).factors.size());
  const std::vector<ValueId> ids(watched.begin(), watched.end());
  Probe probe(graph, watched, bench.options().threads);
  watch(bench, "channels", kEverySample, {&probe},
        [&](const Sample& /*sample*/, std::span<const Tensors> results) {
          bench.in_parallel(ids.size(), [&](size_t k, int /*lane*/) {
            const Tensor& tensor = results[0].at(ids[k]);
            const std::span<const float> values = tensor.values<float>();
            std::vector<ChannelRecord>& list = records.at(ids[k]);
            for_each_element(tensor, channels.tensors.at(ids[k]).axis,
                             [&](int64_t position, int64_t channel) {
                               list[channel].range.include(values[position]);
                               list[channel].nonzero_values += values[position] != 0 ? 1 : 0;
                             });
          });
        });
  return records;
}

void note_fills(const Graph& graph, const Plan& plan, const FreeChannels& channels,
                const ChannelRecords& records, std::vector<Evidence>& evidence) {
  const Uses uses(graph);
  for (const auto& [id, list] : records) {
    // A grid that a Clip shares with others may reach past its bounds.
    const bool is_clipped = graph.nodes[uses.producer(id)].op == "Clip";
    Range grid;
    for (const ChannelRecord& record : records.at(is_clipped ? id : plan.activations.at(id).grid_of))
      grid.include(record.range);
    for (size_t c = 0; c < list.size(); ++c) {
      Evidence& known = evidence[channels.tensors.at(id).factors[c]];
      if (grid.min < 0) known.fill = std::max(known.fill, list[c].range.min / grid.min);
      if (grid.max > 0) known.fill = std::max(known.fill, list[c].range.max / grid.max);
      known.values = std::max(known.values, list[c].nonzero_values);
    }
  }
}

// For each input channel, the size of its weights against the largest in its group. Each filter has a scale
// of its own, so all filters count alike.
Reals importances(const Filters& filters, std::span<const float> weights) {
  const auto squared = [&](int64_t position) { return double{weights[position]} * weights[position]; };
  Reals totals(filters.output_channels());
  filters.for_each_weight(
      [&](int64_t position, int64_t output, int64_t) { totals[output] += squared(position); });
  Reals shares(filters.input_channels());
  filters.for_each_weight([&](int64_t position, int64_t output, int64_t input) {
    if (totals[output] > 0 && std::isfinite(totals[output]))
      shares[input] += squared(position) / totals[output];
  });
  for (int64_t group = 0; group < filters.groups; ++group) {
    const std::span<double> members = std::span(shares).subspan(group * filters.inputs, filters.inputs);
    const double largest = std::ranges::max(members);
    for (double& share : members) share = largest > 0 ? std::sqrt(share / largest) : 0;
  }
  return shares;
}

void note_importances(const Graph& graph, const FreeChannels& channels, std::vector<Evidence>& evidence) {
  for (const Node& node : graph.nodes) {
    const std::optional<Filters> filters = filters_of(graph, node);
    if (!filters || !channels.tensors.contains(node.inputs[0])) continue;
    const Reals list = importances(*filters, graph.constant(node.inputs[1])->values<float>());
    for (size_t c = 0; c < list.size(); ++c) {
      Evidence& known = evidence[channels.tensors.at(node.inputs[0]).factors[c]];
      known.importance = std::max(known.importance, list[c]);
    }
  }
}

}  // namespace

void equalize(Graph& graph, const Graph& sized, const Plan& plan, Bench& bench) {
  const FreeChannels channels = find_free_channels(graph, sized, plan);
  std::set<ValueId> watched;
  for (const auto& [id, activation] : plan.activations) {
    if (channels.tensors.contains(id)) watched.insert(id);
  }
  if (watched.empty()) return;

  std::vector<Evidence> evidence(channels.factor_count);
  note_fills(sized, plan, channels, watch_channels(sized, channels, watched, bench), evidence);
  note_importances(graph, channels, evidence);
  Reals factors;
  for (const Evidence& known : evidence) factors.push_back(known.factor());
  factors[kPinned] = 1;
  apply_factors(channels, factors, graph);
  remove_dead_code(graph);
}

}  // namespace vtakit::quantize
