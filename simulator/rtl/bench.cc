#include "simulator/rtl/bench.h"

#include <dlfcn.h>

#include <random>

#include "hardware/isa/registers.h"
#include "simulator/rtl/model_cache.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/files.h"

namespace vtakit::rtl {
namespace {

constexpr int kResetCycles = 4;
constexpr int kRegisterPatienceCycles = 100;

// The library stays loaded: Verilator's runtime leaves thread-local objects behind.
const Bridge* load_bridge(const Config& config, const BenchOptions& options) {
  const std::filesystem::path path = build_model(config, {.waves = !options.waves_path.empty(),
                                                          .coverage = !options.coverage_folder.empty(),
                                                          .source_folder = options.source_folder,
                                                          .cache_folder = options.cache_folder});
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* bridge = library != nullptr ? dlsym(library, "vtakit_bridge") : nullptr;
  if (bridge == nullptr)
    fail("cannot load the RTL model: {}; delete that file to have it rebuilt", dlerror());
  return static_cast<const Bridge*>(bridge);
}

void* open_model(const Bridge& bridge, const BenchOptions& options) {
  // Verilator would not say that it cannot write these.
  if (!options.waves_path.empty()) write_file(options.waves_path, "");
  std::filesystem::path coverage_path;
  if (!options.coverage_folder.empty()) {
    coverage_path = options.coverage_folder / fmt::format("{:08x}.dat", std::random_device()());
    write_file(coverage_path, "");
  }
  return bridge.open(options.waves_path.c_str(), coverage_path.c_str());
}

}  // namespace

BenchOptions bench_options_from_environment() {
  return {.coverage_folder = variable_or("VTAKIT_RTL_COVERAGE", ""),
          .source_folder = variable_or("VTAKIT_RTL_SOURCES", ""),
          .cache_folder = default_cache_folder()};
}

Bench::Bench(const Config& config, const BenchOptions& options)
    : bridge_(load_bridge(config, options)),
      model_(open_model(*bridge_, options), bridge_->close),
      dram_(config),
      checker_(config) {
  inputs_.reset = true;
  for (int cycle = 0; cycle < kResetCycles; ++cycle) bridge_->tick(model_.get(), &inputs_, &outputs_);
  inputs_.reset = false;
  tick();
}

void Bench::tick() {
  const MasterOutputs at_edge = outputs_.master;
  checker_.observe(at_edge, inputs_.master);
  if (const char* place = bridge_->tick(model_.get(), &inputs_, &outputs_)) {
    fail("the RTL's assertion at {} failed", place);
  }
  dram_.tick(at_edge, inputs_.master);
}

void Bench::tick_through(const bool& pin) {
  for (int cycle = 0; !pin; ++cycle) {
    require(cycle < kRegisterPatienceCycles, "the RTL does not answer at register {:#x}",
            inputs_.registers.address);
    tick();
  }
  tick();
}

uint32_t Bench::read_register(uint32_t offset) {
  inputs_.registers = {.ar_valid = true, .address = offset};
  tick_through(outputs_.registers.ar_ready);
  inputs_.registers.ar_valid = false;
  tick_through(outputs_.registers.r_valid);

  // The answer has waited a cycle, and must have held.
  const uint32_t value = outputs_.registers.r_data;
  inputs_.registers.r_ready = true;
  tick_through(outputs_.registers.r_valid);
  return value;
}

void Bench::write_register(uint32_t offset, uint32_t value, uint8_t byte_strobes) {
  if (offset == static_cast<uint32_t>(Register::kControl) && (value >> kControlStart & 1) != 0)
    dram_.start_launch();
  inputs_.registers = {
      .aw_valid = true, .w_valid = true, .w_strobe = byte_strobes, .address = offset, .w_data = value};
  tick_through(outputs_.registers.aw_ready);
  inputs_.registers = {.b_ready = true, .address = offset};
  tick_through(outputs_.registers.b_valid);
}

bool Bench::run_until_interrupt(int64_t max_cycles) {
  for (int64_t cycle = 0; cycle < max_cycles && !outputs_.interrupt; ++cycle) tick();
  return outputs_.interrupt;
}

}  // namespace vtakit::rtl
