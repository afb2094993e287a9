#include "explore/model.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler/host/cost/host_cost.h"
#include "compiler/passes/passes.h"
#include "compiler/vta/partition/filter_cache.h"
#include "driver/devices/open.h"
#include "report/array_use.h"
#include "report/timeline.h"
#include "support/formats/records.h"

namespace vtakit::explore {

void stored_fields(Record<Measurement> auto& measurement, auto field) {
  field("error", measurement.error);
  field("cycles", measurement.cycles);
  field("launches", measurement.launches);
  field("array_macs", measurement.events.array_macs);
  field("alu_operations", measurement.events.alu_operations);
  field("buffer_bytes", measurement.events.buffer_bytes);
  field("dram_read_bytes", measurement.events.dram_read_bytes);
  field("dram_write_bytes", measurement.events.dram_write_bytes);
  field("accelerator_macs", measurement.accelerator_macs);
  field("useful_macs", measurement.useful_macs);
  field("host_macs", measurement.host_macs);
  field("host_bytes", measurement.host_bytes);
}

namespace {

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

Json to_json(const Measurement& measurement) { return RecordWriter().encode(measurement); }

bool is_whole_measurement(const Json& json) {
  bool whole = true;
  const Measurement example;
  stored_fields(example, [&](const char* key, const auto& /*value*/) { whole &= json.contains(key); });
  return whole;
}

Measurement measurement_from_json(const Json& json) {
  return RecordReader("measurement").read<Measurement>(json);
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
    if (row.is_accelerated()) measurement.accelerator_macs += row.macs;
  }
  for (const accel::Launch& launch : placed.program.launches) {
    measurement.cycles += launch.cycles;
    add_events(config, instructions_of(config, placed.program.image, launch), measurement.events);
  }
  if (on_rtl) measurement.cycles = count_cycles_on_rtl(config, placed.program);
  return measurement;
}

}  // namespace vtakit::explore
