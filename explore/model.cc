#include "explore/model.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler/host/cost/host_cost.h"
#include "compiler/passes/passes.h"
#include "compiler/placement/filter_cache.h"
#include "driver/devices/open.h"
#include "report/array_use.h"
#include "report/timeline.h"

namespace vtakit::explore {
namespace {

// Calls visit(name, number) for each number of a measurement, const or not.
void for_each_number(auto& measurement, const auto& visit) {
  visit("cycles", measurement.cycles);
  visit("launches", measurement.launches);
  visit("array_macs", measurement.events.array_macs);
  visit("alu_operations", measurement.events.alu_operations);
  visit("buffer_bytes", measurement.events.buffer_bytes);
  visit("dram_read_bytes", measurement.events.dram_read_bytes);
  visit("dram_write_bytes", measurement.events.dram_write_bytes);
  visit("accelerator_macs", measurement.accelerator_macs);
  visit("useful_macs", measurement.useful_macs);
  visit("host_macs", measurement.host_macs);
  visit("host_bytes", measurement.host_bytes);
}

uint64_t digest_of(const Graph& graph) {
  const std::string text = to_string(graph);
  uint64_t digest = XXH64(text.data(), text.size(), 0);
  for (const Value& value : graph.values) {
    if (value.constant)
      digest = XXH64(value.constant->bytes().data(), value.constant->bytes().size(), digest);
  }
  return digest;
}

// No instruction's time depends on data, so the activations are left zero.
int64_t count_cycles_on_rtl(const Config& config, const accel::Program& program) {
  const auto device = open_device("rtl", config);
  const auto window = device->allocate(program.window_bytes);
  std::ranges::copy(program.image, window->bytes().begin());
  device->sync(*window, Sync::kToDevice, 0, program.window_bytes);
  int64_t cycles = 0;
  for (const accel::Launch& launch : program.launches) {
    device->launch(*window, launch.program_address, launch.instruction_count);
    device->wait();
    cycles += device->cycles().total;
  }
  return cycles;
}

}  // namespace

Json to_json(const Measurement& measurement) {
  Json json{{"error", measurement.error}};
  for_each_number(measurement, [&](const char* name, int64_t number) { json[name] = number; });
  return json;
}

bool is_whole_measurement(const Json& json) {
  bool whole = true;
  const Measurement example;
  for_each_number(example, [&](const char* name, int64_t /*number*/) { whole &= json.contains(name); });
  return whole;
}

Measurement measurement_from_json(const Json& json) {
  require(json.contains("error") && json["error"].is_string(), "a measurement lacks \"error\"");
  Measurement measurement{.error = json["error"]};
  for_each_number(measurement, [&](const char* name, int64_t& number) {
    require(json.contains(name) && json[name].is_number_integer(), "a measurement lacks \"{}\"", name);
    number = json[name];
  });
  return measurement;
}

Model::Model(std::string name, Graph imported)
    : name_(std::move(name)),
      graph_(std::move(imported)),
      filters_(std::make_shared<placement::FilterCache>()) {
  with_context(name_, [&] { simplify(graph_); });
  digest_ = digest_of(graph_);
}

placement::Placement Model::place(const Config& config) const {
  return placement::place(graph_, config, {.filters = filters_.get()});
}

Measurement Model::measure(const Config& config, bool on_rtl) const {
  placement::Placement placed;
  try {
    placed = place(config);
  } catch (const Error& error) {
    return {.error = error.what()};
  }
  const HostWork host = count_host_work(placed.graph);
  Measurement measurement{.launches = std::ssize(placed.program.launches),
                          .useful_macs = total_useful_macs(array_work(design_of(placed, config))),
                          .host_macs = host.macs,
                          .host_bytes = host.bytes};
  for (const placement::Row& row : placed.rows) {
    if (row.device == "vta") measurement.accelerator_macs += row.macs;
  }
  for (const accel::Launch& launch : placed.program.launches) {
    measurement.cycles += launch.cycles;
    add_events(config, instructions_of(config, placed.program.image, launch), measurement.events);
  }
  if (on_rtl) measurement.cycles = count_cycles_on_rtl(config, placed.program);
  return measurement;
}

}  // namespace vtakit::explore
