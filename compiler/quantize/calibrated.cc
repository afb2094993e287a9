#include "compiler/quantize/calibrated.h"

#include "compiler/quantize/calibration/equalize.h"

namespace vtakit::quantize {
namespace {

auto round_all_filters(const Graph& graph, const Calibration& calibration, Bench& bench) {
  std::map<std::pair<ValueId, int>, RoundedFilters> filters;
  std::vector<std::pair<const Node*, int>> jobs;
  for (const Node& node : graph.nodes) {
    if (!calibration.correlations.contains(node.outputs[0])) continue;
    for (const int bits : std::set{8, bench.options().weight_bits}) {
      filters[{node.outputs[0], bits}] = {};
      jobs.emplace_back(&node, bits);
    }
  }
  bench.in_parallel(jobs.size(), [&](size_t index, int /*lane*/) {
    const Node& product = *jobs[index].first;
    filters.at({product.outputs[0], jobs[index].second}) = round_filters(
        graph, product, jobs[index].second, calibration.grids.at(product.inputs[0]).narrow.scale,
        calibration.correlations.at(product.outputs[0]), bench.options());
  });
  return filters;
}

}  // namespace

Calibrated calibrate_for(Plan plan, Graph graph, const Graph& sized, Bench& bench) {
  if (bench.options().equalize) equalize(graph, sized, plan, bench);
  Graph equalized = with_sizes_of(bench.first_sample(), graph);
  const std::vector<JudgedTensor> judged = judged_tensors(equalized);
  std::set<ValueId> watched;
  for (const auto& [id, activation] : plan.activations) watched.insert(id);
  for (const JudgedTensor& tensor : judged) watched.insert(tensor.id);
  auto probe = std::make_unique<Probe>(equalized, watched, bench.options().threads);

  Calibration calibration = calibrate(equalized, plan, judged, *probe, bench);
  auto filters = round_all_filters(equalized, calibration, bench);
  return {.plan = std::move(plan),
          .graph = std::move(graph),
          .sized = std::move(equalized),
          .probe = std::move(probe),
          .grids = std::move(calibration.grids),
          .filters = std::move(filters),
          .yardstick = Yardstick(judged, calibration.variations)};
}

}  // namespace vtakit::quantize
