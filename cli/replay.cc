// vtakit replay: runs a recorded stream, and checks DRAM against the recording.
#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/waves.h"
#include "driver/devices/open.h"
#include "driver/recorded_stream.h"
#include "support/error.h"
#include "support/table.h"
#include "support/text.h"

namespace vtakit::cli {
namespace {

struct ReplayArguments {
  std::string folder;
  std::string device = "sim";
  bool verify = false;
  int64_t threads = 1;
  int64_t repeat = 1;
  std::string report;
  std::string waves;
  int64_t bus_stalls = 0;
  int64_t seed = 1;
};

struct Outcome {
  Counters counters;
  Cycles cycles;
  double seconds = std::numeric_limits<double>::infinity();  // of the fastest repeat
};

Outcome replay_on_device(const RecordedStream& stream, const ReplayArguments& options,
                         const DeviceOpener& open) {
  // Only the simulator can see a race, so it vets the stream for any other device.
  if (options.verify && options.device != "sim") {
    Replay(stream, *open_device("sim", stream.config, {.verify = true})).run();
  }
  const auto device = open(options.device, stream.config,
                           {.verify = options.verify,
                            .bus_stall_percent = static_cast<int>(options.bus_stalls),
                            .bus_stall_seed = static_cast<uint64_t>(options.seed)});
  Replay replay(stream, *device);
  Outcome outcome;
  for (int64_t i = 0; i < options.repeat; ++i) outcome.seconds = std::min(outcome.seconds, replay.run());
  outcome.counters = device->counters();
  outcome.cycles = device->cycles();
  return outcome;
}

Json replay_report(const RecordedStream& stream, const ReplayArguments& options, const Outcome& outcome) {
  Json report{{"stream", options.folder},
              {"device", options.device},
              {"config", config_to_json(stream.config)},
              {"instructions", stream.instruction_count},
              {"launches", 1},
              {"cycles", outcome.cycles.total}};
  for (int unit = 0; unit < kUnitCount; ++unit) {
    const UnitCycles& cycles = outcome.cycles.units[unit];
    Json& module = report["modules"][name_of(static_cast<Unit>(unit))];
    module["busy"] = cycles.busy;
    for (size_t cause = 0; cause < kStallNames.size(); ++cause)
      module["stalls"][kStallNames[cause]] = cycles.stalls[cause];
  }
  for (const auto& [name, value] : kCounterNames) report["counters"][name] = outcome.counters.*value;
  report["seconds"]["run"] = outcome.seconds;
  return report;
}

std::string counter_table(const RecordedStream& stream, const Counters& counters) {
  Table table({"counter", ">value", ">recorded, where it differs"});
  for (const auto& [name, value] : kCounterNames) {
    const int64_t recorded = stream.counters.value_or(counters).*value;
    table.add_row({std::string(name), with_commas(counters.*value),
                   recorded == counters.*value ? "" : with_commas(recorded)});
  }
  return table.to_string();
}

std::string cycle_table(const Cycles& cycles) {
  const auto& [load, compute, store] = cycles.units;
  Table table({"cycles", ">load", ">compute", ">store"});
  table.add_row({"busy", with_commas(load.busy), with_commas(compute.busy), with_commas(store.busy)});
  for (size_t cause = 0; cause < kStallNames.size(); ++cause) {
    table.add_row({fmt::format("stall: {}", kStallNames[cause]), with_commas(load.stalls[cause]),
                   with_commas(compute.stalls[cause]), with_commas(store.stalls[cause])});
  }
  return table.to_string();
}

void print_outcome(const RecordedStream& stream, const ReplayArguments& options, const Outcome& outcome) {
  int64_t expected_bytes = 0;
  for (const MemoryImage& image : stream.expect) expected_bytes += std::ssize(image.content);
  fmt::print("{}: {} instructions on {} ({})\n\n{}\n{}\n", options.folder,
             with_commas(stream.instruction_count), options.device, summarize(stream.config),
             counter_table(stream, outcome.counters), cycle_table(outcome.cycles));
  fmt::print(
      "{} cycles{}; the run took {:.3f} ms\n", with_commas(outcome.cycles.total),
      stream.pynq_cycles ? fmt::format(" (recorded on a Pynq: {})", with_commas(*stream.pynq_cycles)) : "",
      1e3 * outcome.seconds);
  fmt::print("All {} expected bytes match{}.\n", with_commas(expected_bytes),
             options.verify ? ", with no race" : "");
}

Paths stream_files(const std::filesystem::path& folder) {
  const RecordedStream stream = load_recorded_stream(folder);
  Paths files{folder / "case.json", folder / "config.json"};
  for (const std::vector<MemoryImage>* images : {&stream.memory, &stream.expect}) {
    for (const MemoryImage& image : *images) files.push_back(folder / image.file);
  }
  return files;
}

void replay(const ReplayArguments& options) {
  const std::vector<std::string> devices = device_names();
  if (std::ranges::count(devices, device_kind(options.device)) == 0) {
    throw UsageError(
        fmt::format("--device is \"{}\"; a stream runs on one of {}", options.device, join(devices, ", ")));
  }
  if (!options.waves.empty() && options.device != "rtl") throw UsageError("--waves needs --device rtl");
  if (options.bus_stalls > 0 && options.device != "rtl") throw UsageError("--bus-stalls needs --device rtl");
  if (options.bus_stalls > 99) throw UsageError("--bus-stalls is a percentage, and must be below 100");

  const RecordedStream stream = load_recorded_stream(options.folder);
  Outcome outcome;
  recording_waves(options.waves, [&](const DeviceOpener& open) {
    outcome = with_context(options.folder, [&] { return replay_on_device(stream, options, open); });
  });
  if (!options.report.empty()) write_json_file(options.report, replay_report(stream, options, outcome));
  print_outcome(stream, options, outcome);
}

}  // namespace

Command replay_command() {
  auto options = std::make_shared<ReplayArguments>();
  return {
      "replay",
      "Run a recorded instruction stream, and check its results byte for byte",
      "vtakit replay stream --verify",
      {with_files({"STREAM_DIR", &options->folder, "A folder with case.json and config.json"}, stream_files),
       {"--device D", &options->device, "sim (the default), rtl, uio[:OVERLAY.dtbo] or xrt:FILE.xclbin"},
       {"--verify", &options->verify, "Also fail on races, and on reads of rows that were never written"},
       {"--threads N", &options->threads, "The most threads to use; one launch needs only one"},
       {"--repeat N", &options->repeat, "Run N times from the same state, and report the fastest"},
       as_output({"--report R.json", &options->report, "Write counters, cycles and seconds as JSON"}),
       as_output({"--waves FILE", &options->waves, "With --device rtl, write waveforms as FST"}),
       {.usage = "--bus-stalls P",
        .target = &options->bus_stalls,
        .help = "With --device rtl, stall each DRAM channel in P% of cycles",
        .minimum = 0},
       {.usage = "--seed N",
        .target = &options->seed,
        .help = "Decides which cycles --bus-stalls picks",
        .minimum = 0}},
      [options] { replay(*options); }};
}

}  // namespace vtakit::cli
