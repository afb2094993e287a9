#include "compiler/vta/partition/pins.h"

#include <algorithm>

#include "compiler/vta/capabilities/constants.h"
#include "support/text.h"

namespace vtakit::placement {
namespace {

// Conversions that share a layer's name may stay on the CPU for other readers, so they speak for a name only
// if no other node has it.
void require_accelerated(const Graph& graph, const Plan& plan, const std::string& name, const Pin& pin) {
  const bool only_conversions = std::ranges::none_of(
      graph.nodes, [&](const Node& node) { return node.name == name && !is_conversion(node); });
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (node.name == name && plan.on_cpu[index] && (only_conversions || !is_conversion(node))) {
      fail("the pin {}={} cannot be met: {}", name, to_string(pin), plan.reasons[index].text);
    }
  }
}

}  // namespace

Pin parse_pin(const std::string& target) {
  for (const DeviceKind device : {DeviceKind::kCpu, DeviceKind::kVta}) {
    if (target == name_of(device)) return {device};
  }
  return {DeviceKind::kVta, target};
}

std::string to_string(const Pin& pin) { return pin.strategy.empty() ? name_of(pin.device) : pin.strategy; }

Pins read_pins(const Graph& graph, const std::map<std::string, std::string>& targets) {
  Pins pins;
  if (targets.empty()) return pins;
  std::vector<std::string> layers;
  for (const Node& node : graph.nodes) layers.push_back(node.name);
  std::vector<std::string> known = accel::strategy_names();
  known.insert(known.begin(), {name_of(DeviceKind::kCpu), name_of(DeviceKind::kVta)});
  for (const auto& [name, pin] : targets) {
    if (std::ranges::count(layers, name) == 0) {
      fail("the pin {}={} names no layer{}", name, pin,
           layers.empty() ? ""
                          : fmt::format("; the nearest is '{}', and 'vtakit inspect' lists them",
                                        nearest_word(name, layers)));
    }
    require(std::ranges::count(known, pin) > 0, "the pin {}={} names no device or strategy; choose from {}",
            name, pin, join(known, ", "));
    pins[name] = parse_pin(pin);
  }
  return pins;
}

std::map<std::string, std::string> strategy_pins(const Graph& graph, const Plan& plan, const Pins& pins) {
  std::map<std::string, std::string> strategies;
  for (const PlannedLayer& planned : plan.layers) {
    const auto pin = pins.find(planned.layer.name);
    if (pin != pins.end() && !pin->second.strategy.empty()) strategies[pin->first] = pin->second.strategy;
  }
  for (const auto& [name, pin] : pins) {
    if (pin.device == DeviceKind::kVta) require_accelerated(graph, plan, name, pin);
    require(
        pin.strategy.empty() || strategies.contains(name),
        "the pin {}={} cannot be met: it is part of another layer or takes no work, so it has no strategy",
        name, pin.strategy);
  }
  return strategies;
}

}  // namespace vtakit::placement
