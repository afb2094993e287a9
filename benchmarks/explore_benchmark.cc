// What it costs to try a config.
//
//   build/bin/explore_benchmark [MODEL] [--benchmark_...]
//
// `schedule` times searching and emitting the model's program against simulating it. They take turns, and
// each keeps its fastest time.
//
// `point` times a whole point of a sweep against one run on the RTL of `extended`, which is built outside the
// time. Points are measured before and after it: that config, and the mean over arrays from 8x8 to 32x32 with
// two buses and with all extensions or none.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <limits>

#include "compiler/frontend/read_model.h"
#include "cpu_time.h"
#include "driver/devices/open.h"
#include "explore/model.h"
#include "harness.h"

namespace vtakit {
namespace {

void compare_with_simulation(benchmark::State& state, const explore::Model& model, const Config& config) {
  const placement::Placement placed = model.place(config);
  const auto device = open_device("sim", config);
  const auto window = device->allocate(placed.program.window_bytes);
  std::ranges::copy(placed.program.image, window->bytes().begin());
  const auto simulate = [&] {
    for (const accel::Launch& launch : placed.program.launches) {
      device->launch(*window, launch.program_address, launch.instruction_count);
      device->wait();
    }
  };

  double scheduling = std::numeric_limits<double>::infinity();
  double simulating = scheduling;
  for ([[maybe_unused]] const auto iteration : state) {
    const double seconds = seconds_of([&] { accel::compile(config, placed.network); });
    state.SetIterationTime(seconds);
    scheduling = std::min(scheduling, seconds);
    simulating = std::min(simulating, seconds_of(simulate));
  }
  state.counters["inference_seconds"] = simulating;
  state.counters["in_inferences"] = scheduling / simulating;
}

std::vector<Config> varied_configs() {
  std::vector<Config> configs;
  for (Config config : {classic_config(), extended_config()}) {
    for (const int log_block : {3, 4, 5}) {
      for (const int log_bus_width : {6, 7}) {
        config.log_block_in = config.log_block_out = log_block;
        config.log_bus_width = log_bus_width;
        configs.push_back(config);
      }
    }
  }
  return configs;
}

double seconds_per_point(const explore::Model& model, const std::vector<Config>& configs,
                         bool on_rtl = false) {
  const double start = thread_seconds();
  for (const Config& config : configs) {
    require(model.measure(config, on_rtl).cycles > 0, "no layer runs on {}", summarize(config));
  }
  return (thread_seconds() - start) / static_cast<double>(configs.size());
}

void compare_with_rtl(benchmark::State& state, const explore::Model& model) {
  const std::vector<Config> same(4, extended_config());
  open_device("rtl", extended_config());
  for ([[maybe_unused]] const auto iteration : state) {
    const double same_before = seconds_per_point(model, same);
    const double varied_before = seconds_per_point(model, varied_configs());
    const double rtl = seconds_per_point(model, {extended_config()}, true) - same_before;
    const double same_point = (same_before + seconds_per_point(model, same)) / 2;
    const double varied_point = (varied_before + seconds_per_point(model, varied_configs())) / 2;
    state.SetIterationTime(same_point);
    state.counters["rtl_seconds"] = rtl;
    state.counters["points_per_rtl_run"] = rtl / same_point;
    state.counters["varied_points_per_rtl_run"] = rtl / varied_point;
  }
}

void run_benchmarks(Arguments arguments) {
  const std::filesystem::path path = input_or_shared(arguments, "models/resnet18_int8/model.onnx");
  const explore::Model model(path, read_model(path).import());
  for (const std::string preset : {"classic", "extended"}) {
    const auto run = [&model, preset](benchmark::State& state) {
      compare_with_simulation(state, model, load_config(preset));
    };
    add_benchmark("schedule/" + preset, run)->Iterations(10);
  }
  add_benchmark("point", [&](benchmark::State& state) { compare_with_rtl(state, model); })->Iterations(1);
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace vtakit

int main(int argc, char** argv) { return vtakit::benchmark_main(argc, argv, vtakit::run_benchmarks); }
