#include "compiler/vta/grids/grids.h"

#include <algorithm>
#include <utility>

#include "compiler/passes/passes.h"
#include "compiler/vta/grids/steps.h"

namespace vtakit::grids {
namespace {

// Most models have their roundings where the layers want them, and should pay nothing more than this.
bool is_complete(const Graph& graph) {
  const Uses uses(graph);
  const Constants constants(graph, uses);
  return std::ranges::none_of(graph.nodes, [&](const Node& node) {
    return is_rounding(node) ||
           (has_quantised_weights(constants, node) && !is_whole_layer(constants, uses, node));
  });
}

Graph edited(Graph graph, const Edits& edits) {
  Builder build(graph);
  for (Node& node : std::exchange(graph.nodes, {})) {
    const ValueId result = node.outputs[0];
    if (!edits.contains(result)) {
      graph.nodes.push_back(std::move(node));
      continue;
    }
    build.named(node.name);
    edits.at(result).write(build, std::move(node));
    graph.nodes.back().outputs[0] = result;
  }
  remove_dead_code(graph);
  return graph;
}

// Drops the edits whose layers the accelerator takes anyway, and those whose layers it still does not take.
void keep_what_gains(const Graph& graph, Edits& edits, const Trial& trial) {
  const auto drop = [&](const auto& is_idle) {
    std::erase_if(edits,
                  [&](const auto& entry) { return std::ranges::all_of(entry.second.serves, is_idle); });
  };
  if (edits.empty()) return;
  const std::set<std::string> before = trial(graph);
  drop([&](const std::string& layer) { return before.contains(layer); });
  if (edits.empty()) return;
  const std::set<std::string> after = trial(edited(graph, edits));
  drop([&](const std::string& layer) { return before.contains(layer) || !after.contains(layer); });
}

HostLayers add_grids(Graph& graph, const Trial& trial) {
  graph = edited(graph, round_to_nearest(Analysis(graph)));
  move_roundings_and_scales(graph);
  HostLayers added;
  for (const auto step : {carry_unrounded_results, carry_whole_sums, round_float_inputs}) {
    Edits edits = step(Analysis(graph));
    keep_what_gains(graph, edits, trial);
    graph = edited(graph, edits);
    for (auto& [value, edit] : edits) added.merge(edit.host_layers);
  }
  return added;
}

}  // namespace

ValueId through_grid(Builder& build, ValueId x, double step, DType type, double zero_point) {
  const ValueId scale = build.scalar(DType::kFloat32, step);
  const ValueId origin = build.scalar(type, zero_point);
  return build.add("DequantizeLinear", {build.add("QuantizeLinear", {x, scale, origin}), scale, origin});
}

HostLayers complete(Graph& graph, const Trial& trial) {
  if (is_complete(graph)) return {};
  // Two products for one pay only on the accelerator.
  Graph split = graph;
  if (const Texts products = split_wide_weights(split); !products.empty()) {
    HostLayers added = add_grids(split, trial);
    const std::set<std::string> layers = trial(split);
    if (std::ranges::any_of(products, [&](const std::string& name) { return layers.contains(name); })) {
      graph = std::move(split);
      return added;
    }
  }
  return add_grids(graph, trial);
}

}  // namespace vtakit::grids
