// Estimates of what the cycle count leaves out: the host's time, and energy.
#pragma once

#include "compiler/host/cost/host_cost.h"
#include "explore/model.h"

namespace vtakit::explore {

// Picojoules for each event. docs/explore.md says where the defaults come from.
struct EnergyCosts {
  double mac = 0.3;
  double alu_operation = 1;
  double buffer_byte = 1.25;
  double dram_byte = 160;
  double cycle = 0;
};

// Keys that are left out keep their defaults.
EnergyCosts energy_costs_from_json(const Json& json);
// "mac 0.3, alu_operation 1, ..."
std::string to_string(const EnergyCosts& costs);

// Both are for one hardware batch.
double energy_microjoules(const Measurement& measurement, const EnergyCosts& costs);
double host_milliseconds(const Measurement& measurement, const Config& config, const HostProcessor& host);

}  // namespace vtakit::explore
