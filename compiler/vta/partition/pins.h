// Holds the user's pins against the model and the plan.
#pragma once

#include "compiler/vta/partition/plan.h"

namespace vtakit::placement {

// Fails on a pin that names no layer, or neither a device nor a strategy.
Pins read_pins(const Graph& graph, const std::map<std::string, std::string>& targets);

// The pins that are left to accel::compile. Fails on one that the plan does not meet.
std::map<std::string, std::string> strategy_pins(const Graph& graph, const Plan& plan, const Pins& pins);

}  // namespace vtakit::placement
