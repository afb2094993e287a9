// Weighs each connected group of layers by the time of the whole inference, with the host's share.
#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

#include "compiler/host/cost/host_cost.h"
#include "compiler/ops/operators.h"
#include "compiler/vta/capabilities/capabilities.h"
#include "compiler/vta/ir/planes.h"
#include "compiler/vta/partition/plan.h"

namespace vtakit::placement {
namespace {

// The host takes back at most this share of the multiply-adds. Whoever runs a small model on the accelerator
// wants to see it there, even if a launch takes longer than the model.
constexpr double kMostProductsForTheHost = 0.01;

// The host reads a tensor to pack or unpack it, writes the result, and copies that.
constexpr int64_t kPassesAtTheBorder = 3;

// For each activation, one that stands for all those that layers connect it with. Constants connect nothing.
std::vector<accel::ActivationId> connected_groups(const Plan& plan) {
  // Each links to a later one, or to itself: a layer's output is younger than all that it reads.
  std::vector<accel::ActivationId> links(plan.activations.size());
  std::iota(links.begin(), links.end(), 0);
  for (const PlannedLayer& planned : plan.layers) {
    const accel::ActivationId output = plan.whole_of(planned.layer.output);
    for (accel::ActivationId id : plan.wholes_read(planned.layer)) {
      while (id != output && !plan.constants.contains(id)) id = std::exchange(links[id], output);
    }
  }
  for (accel::ActivationId& link : std::views::reverse(links)) link = links[link];
  for (accel::ActivationId id = 0; id < std::ssize(links); ++id) links[id] = links[plan.whole_of(id)];
  return links;
}

struct Group {
  std::vector<int> nodes;
  bool is_pinned = false;
  HostWork on_host;  // but for the border
  int64_t device_bytes = 0;
  std::set<accel::ActivationId> border;  // what the host writes or reads
};

int64_t bytes_of(const Plan& plan, accel::ActivationId id) {
  const accel::Activation& it = plan.activations[id];
  return it.pixels() * it.channels * plane_count(it.type);
}

void add_to_group(const Graph& graph, const Pins& pins, const Plan& plan, const PlannedLayer& planned,
                  Group& group) {
  for (const accel::ActivationId id : plan.wholes_read(planned.layer)) {
    if (plan.host_inputs.contains(id)) group.border.insert(id);
  }
  if (planned.read_by_host) group.border.insert(plan.whole_of(planned.layer.output));
  if (planned.is_copy) return;
  for (const int index : planned.nodes) {
    const Node& node = graph.nodes[index];
    group.nodes.push_back(index);
    group.is_pinned |= pins.contains(node.name);
    // On either side, element-wise work joins the layer before it.
    if (is_element_wise(node) || is_rearrangement(node)) continue;
    const HostWork work = count_host_work(graph, node);
    group.on_host.macs += work.macs;
    group.on_host.bytes += work.bytes;
    group.device_bytes += bytes_of(plan, planned.layer.inputs[0].id) + bytes_of(plan, planned.layer.output);
  }
}

struct Times {
  double on_host;
  double offloaded;
};

// The accelerator is taken to be the original's size, so that results do not depend on the config's.
Times milliseconds_of(const Plan& plan, const Group& group, const HostProcessor& host) {
  const Config usual;
  const int64_t cycles = group.on_host.macs / usual.macs_per_step() + group.device_bytes / usual.bus_bytes();
  int64_t border_bytes = 0;
  for (const accel::ActivationId id : group.border) border_bytes += bytes_of(plan, id);
  return {host_milliseconds(group.on_host, host),
          static_cast<double>(cycles) / (usual.clock_mhz * 1e3) +
              host_milliseconds({.bytes = kPassesAtTheBorder * border_bytes}, host, 1, 1)};
}

}  // namespace

void keep_what_pays(const Graph& graph, const Pins& pins, const HostProcessor& host, Plan& plan) {
  const std::vector<accel::ActivationId> group_of = connected_groups(plan);
  std::map<accel::ActivationId, Group> groups;
  for (const PlannedLayer& planned : plan.layers)
    add_to_group(graph, pins, plan, planned, groups[group_of[planned.layer.output]]);

  std::multimap<int64_t, accel::ActivationId> lightest_first;
  double spare_macs = 0;
  for (const auto& [id, group] : groups) {
    lightest_first.emplace(group.on_host.macs, id);
    spare_macs += kMostProductsForTheHost * static_cast<double>(group.on_host.macs);
  }
  if (spare_macs == 0) return;

  std::set<accel::ActivationId> dropped;
  for (const auto& [macs, id] : lightest_first) {
    const Group& group = groups.at(id);
    const Times times = milliseconds_of(plan, group, host);
    if (group.is_pinned || times.offloaded < times.on_host || static_cast<double>(macs) > spare_macs)
      continue;
    spare_macs -= static_cast<double>(macs);
    dropped.insert(id);
    const Reason reason{
        group.on_host.bytes == 0
            ? "it lies between nodes on the CPU, and is less work than packing for it"
            : fmt::format("it lies between nodes on the CPU, which needs about {:.2g} ms for that "
                          "stretch; packing for it and a launch would take {:.2g} ms",
                          times.on_host, times.offloaded)};
    for (const int node : group.nodes) plan.reasons[node] = reason;
  }
  std::erase_if(plan.layers,
                [&](const PlannedLayer& it) { return dropped.contains(group_of[it.layer.output]); });
  keep_what_is_needed(graph, plan);
}

}  // namespace vtakit::placement
