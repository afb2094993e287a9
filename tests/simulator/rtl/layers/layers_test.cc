// The cycles that the compiler reports for each layer, against those seen on the RTL's pins.
// VTAKIT_CAMPAIGN adds the large models.
#include <cstdlib>
#include <numeric>

#include "compiler/frontend/read_model.h"
#include "compiler/passes/passes.h"
#include "compiler/vta/partition/placement.h"
#include "driver/devices/rtl_device.h"
#include "hardware/isa/encoding.h"
#include "tests/testing/fixtures.h"
#include "tests/testing/model_folder.h"

namespace vtakit {
namespace {

// The host loses sight of the clock while it writes the start bit, and a STORE's token takes a cycle that the
// pins do not show.
constexpr int kUnseenCycles = 3;

// No instruction's time depends on data, so the activations are left zero.
class Stopwatch {
 public:
  Stopwatch(const Config& config, const accel::Program& program)
      : config_(config), dram_(program.window_bytes) {
    std::ranges::copy(program.image, dram_.begin());
    bench_.dram().map(0, dram_);
  }

  // A layer ends when DRAM has answered its last write, and the last layer with the launch.
  std::vector<int64_t> time_layers(const accel::Launch& launch) {
    const Encoding encoding(config_);
    const std::vector<Instruction> program = encoding.decode_program(std::span(dram_).subspan(
        launch.program_address, launch.instruction_count * encoding.instruction_bytes()));
    const int64_t written_before = bench_.dram().bytes_written();
    driver_.launch({0, dram_}, launch.program_address, launch.instruction_count);

    std::vector<int64_t> ends;
    int64_t cycle = 0;
    for (const accel::CompiledLayer& layer : std::span(launch.layers).first(launch.layers.size() - 1)) {
      const int64_t stored =
          count_work(config_, std::span(program).first(layer.last_store + 1)).out_store_bytes;
      for (; bench_.dram().bytes_written() < written_before + stored; ++cycle) {
        if (bench_.run_until_interrupt(1)) break;
      }
      ends.push_back(cycle);
    }
    driver_.wait();
    ends.push_back(driver_.cycles().total);
    std::adjacent_difference(ends.begin(), ends.end(), ends.begin());
    return ends;
  }

 private:
  Config config_;
  Bytes dram_;
  rtl::Bench bench_{config_, rtl::bench_options_from_environment()};
  BenchPort port_{bench_};
  RegisterDriver driver_{config_, port_};
};

void expect_each_layer_as_predicted(const std::string& model, const Config& config) {
  SCOPED_TRACE(model + " on " + summarize(config));
  Graph graph = read_model(ModelFolder(model).model()).import();
  simplify(graph);
  const accel::Program program = placement::place(std::move(graph), config).program;
  ASSERT_FALSE(program.launches.empty());

  Stopwatch stopwatch(config, program);
  for (const accel::Launch& launch : program.launches) {
    const std::vector<int64_t> measured = stopwatch.time_layers(launch);
    for (size_t layer = 0; layer < measured.size(); ++layer) {
      EXPECT_NEAR(launch.layers[layer].cycles, measured[layer], kUnseenCycles) << launch.layers[layer].name;
    }
  }
}

class Layers : public testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_SHARED_DIR(); }
};

TEST_F(Layers, EachTakesItsPredictedCyclesOnThePresets) {
  std::vector<std::string> models{"autoencoder_int8", "kws_int8", "resnet8_int8", "vww_uint8"};
  if (std::getenv("VTAKIT_CAMPAIGN") != nullptr) {
    models.insert(models.end(), {"mobilenetv2_int8", "resnet18_int8"});
  }
  for (const std::string& model : models) {
    expect_each_layer_as_predicted(model, classic_config());
    expect_each_layer_as_predicted(model, modern_config());
  }
}

TEST_F(Layers, EachTakesItsPredictedCyclesOnOtherBusesAndArrays) {
  for (const auto& [name, latency] : {std::pair{"tiny.json", 7}, std::pair{"wide_bus.json", 150}}) {
    Config config = load_config(source_dir() / "tests/simulator/rtl/configs" / name);
    config.dram_latency = latency;
    expect_each_layer_as_predicted("kws_int8", config);
  }
}

}  // namespace
}  // namespace vtakit
