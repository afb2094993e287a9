#include "compiler/vta/partition/plan.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "compiler/ops/operators.h"
#include "compiler/vta/capabilities/capabilities.h"

namespace vtakit::placement {
namespace {

// For each activation, one that stands for all those that layers connect it with.
std::vector<accel::ActivationId> connected_groups(const Plan& plan) {
  // Each links to a later one, or to itself: a layer's output is younger than all that it reads.
  std::vector<accel::ActivationId> links(plan.activations.size());
  std::iota(links.begin(), links.end(), 0);
  for (const PlannedLayer& planned : plan.layers) {
    for (accel::ActivationId id : activations_read(planned.layer)) {
      while (id != planned.layer.output) id = std::exchange(links[id], planned.layer.output);
    }
  }
  for (accel::ActivationId& link : std::views::reverse(links)) link = links[link];
  return links;
}

}  // namespace

accel::ActivationId Plan::add_activation(const accel::Activation& activation) {
  activations.push_back(activation);
  return static_cast<accel::ActivationId>(activations.size() - 1);
}

void keep_what_is_needed(const Graph& graph, Plan& plan) {
  std::vector<bool> host_needs(graph.values.size());
  std::vector<bool> device_needs(plan.activations.size());
  const auto is_needed = [&](ValueId id) -> bool { return host_needs[id]; };
  for (const ValueId id : graph.outputs) host_needs[id] = true;

  std::vector<PlannedLayer> kept;
  plan.on_cpu.assign(graph.nodes.size(), false);
  auto next = plan.layers.rbegin();
  for (int64_t index = std::ssize(graph.nodes) - 1; index >= 0; --index) {
    const Node& node = graph.nodes[index];
    if (next != plan.layers.rend() && std::ranges::count(node.outputs, next->result) > 0) {
      PlannedLayer& planned = *next++;
      planned.read_by_host = host_needs[planned.result];
      if (!planned.read_by_host && !device_needs[planned.layer.output]) continue;
      for (const accel::ActivationId id : activations_read(planned.layer)) {
        device_needs[id] = true;
        if (plan.host_inputs.contains(id)) host_needs[plan.host_inputs.at(id).source] = true;
      }
      kept.push_back(std::move(planned));
    } else if (std::ranges::any_of(node.outputs, is_needed)) {
      plan.on_cpu[index] = true;
      for (const ValueId id : node.inputs) {
        if (id != kNoValue) host_needs[id] = true;
      }
    }
  }
  std::ranges::reverse(kept);
  plan.layers = std::move(kept);
}

void drop_round_trips(const Graph& graph, const Pins& pins, Plan& plan) {
  const auto multiplies = [&](const PlannedLayer& planned) {
    return ops::multiply_adds(graph, graph.nodes[planned.nodes.front()]) > 0;
  };
  if (std::ranges::none_of(plan.layers, multiplies)) return;

  const std::vector<accel::ActivationId> groups = connected_groups(plan);
  const auto is_pinned = [&](int node) { return pins.contains(graph.nodes[node].name); };
  std::vector<bool> pays(groups.size());
  for (const PlannedLayer& planned : plan.layers) {
    if (!is_element_wise(graph.nodes[planned.nodes.front()]) ||
        std::ranges::any_of(planned.nodes, is_pinned)) {
      pays[groups[planned.layer.output]] = true;
    }
  }
  const auto is_round_trip = [&](const PlannedLayer& planned) { return !pays[groups[planned.layer.output]]; };
  for (const PlannedLayer& planned : plan.layers | std::views::filter(is_round_trip)) {
    for (const int node : planned.nodes) {
      plan.reasons[node] = {"it lies between nodes on the CPU, and is less work than packing for it"};
    }
  }
  std::erase_if(plan.layers, is_round_trip);
  keep_what_is_needed(graph, plan);
}

void assign_launches(const Graph& graph, const Config& config, Plan& plan) {
  std::vector<int> host_has_after(graph.values.size());
  std::vector<int> device_has_in(plan.activations.size());
  plan.launches_before.assign(graph.nodes.size(), 0);
  auto next = plan.layers.begin();
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (next != plan.layers.end() && std::ranges::count(node.outputs, next->result) > 0) {
      PlannedLayer& planned = *next++;
      planned.launch = accel::layers_can_share_a_launch(config) ? 0 : plan.launch_count;
      for (const accel::ActivationId id : activations_read(planned.layer)) {
        const bool from_host = plan.host_inputs.contains(id);
        planned.launch = std::max(
            planned.launch, from_host ? host_has_after[plan.host_inputs.at(id).source] : device_has_in[id]);
      }
      device_has_in[planned.layer.output] = planned.launch;
      host_has_after[planned.result] = planned.launch + 1;
      plan.launch_count = std::max(plan.launch_count, planned.launch + 1);
    } else {
      int& launches = plan.launches_before[index];
      for (const ValueId id : node.inputs) {
        if (id != kNoValue) launches = std::max(launches, host_has_after[id]);
      }
      for (const ValueId id : node.outputs) host_has_after[id] = launches;
    }
  }
}

}  // namespace vtakit::placement
