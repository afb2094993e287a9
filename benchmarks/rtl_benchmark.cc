// The cost of the two models that count cycles: the RTL against the core's ceiling, on ResNet-18's recorded
// convolutions, and the timing model against the behavioural one, on a compiled model.
//
//   build/bin/rtl_benchmark STREAMS_DIR MODULE.vta [--benchmark_...]
#include <benchmark/benchmark.h>

#include <algorithm>

#include "ceiling.h"
#include "cpu_time.h"
#include "driver/devices/open.h"
#include "driver/recorded_stream.h"
#include "harness.h"
#include "runtime/module/module_file.h"
#include "support/error.h"

namespace vtakit {
namespace {

// How often each of c2 to c11 occurs in the network.
constexpr std::array kRepeats{4, 1, 1, 3, 1, 1, 3, 1, 1, 3};

// The ceiling is measured after each layer, so that both see the same clock speed.
void simulate_rtl(benchmark::State& state, const std::filesystem::path& streams) {
  double macs = 0;
  double cycles = 0;
  double seconds = 0;
  double macs_at_ceiling = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    for (size_t layer = 0; layer < kRepeats.size(); ++layer) {
      const RecordedStream stream =
          load_recorded_stream(streams / fmt::format("1x16_resnet18_c{}", layer + 2));
      const auto device = open_device("rtl", stream.config);
      Replay replay(stream, *device);
      const double layer_seconds = kRepeats[layer] * seconds_of([&] { replay.run(); });
      macs_at_ceiling += layer_seconds * measure_ceiling().macs_per_second;
      macs += kRepeats[layer] * device->counters().gemm_steps * stream.config.macs_per_step();
      cycles += kRepeats[layer] * device->cycles().total;
      seconds += layer_seconds;
    }
    state.SetIterationTime(seconds);
  }
  state.counters["Mcycles/s"] = cycles / seconds / 1e6;
  state.counters["ceiling_GMAC/s"] = macs_at_ceiling / seconds / 1e9;
  state.counters["times_slower_than_ceiling"] = macs_at_ceiling / macs;
}

// On the sim device, wait() runs the behavioural model and cycles() the timing model, on one decoded program.
void predict(benchmark::State& state, const runtime::Accelerator& accelerator) {
  const auto device = open_device("sim", accelerator.config);
  const auto window = device->allocate(accelerator.window_bytes);
  std::ranges::copy(accelerator.image, window->bytes().begin());

  double best_behavioural = 1e9;
  double best_timing = 1e9;
  for ([[maybe_unused]] const auto iteration : state) {
    double behavioural = 0;
    double timing = 0;
    device->reset();
    for (const runtime::Launch& launch : accelerator.launches) {
      device->launch(*window, launch.program_address, launch.instruction_count);
      behavioural += seconds_of([&] { device->wait(); });
      timing += seconds_of([&] { benchmark::DoNotOptimize(device->cycles()); });
    }
    state.SetIterationTime(timing);
    best_behavioural = std::min(best_behavioural, behavioural);
    best_timing = std::min(best_timing, timing);
  }
  state.counters["behavioural_ms"] = 1e3 * best_behavioural;
  state.counters["timing_ms"] = 1e3 * best_timing;
  state.counters["percent_of_behavioural"] = 100 * best_timing / best_behavioural;
}

void run_benchmarks(Arguments arguments) {
  require(arguments.size() == 2, "usage: rtl_benchmark STREAMS_DIR MODULE.vta [--benchmark_...]");
  const runtime::Accelerator accelerator = runtime::read_module(arguments[1]).accelerator;
  const auto run_rtl = [&](benchmark::State& state) { simulate_rtl(state, arguments[0]); };
  add_benchmark("rtl", run_rtl)->Unit(benchmark::kSecond)->Iterations(1);
  add_benchmark("timing", [&](benchmark::State& state) { predict(state, accelerator); })->Iterations(20);
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace vtakit

int main(int argc, char** argv) { return vtakit::benchmark_main(argc, argv, vtakit::run_benchmarks); }
