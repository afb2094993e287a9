// Whole networks on the accelerator, through the command line.
#include <nlohmann/json.hpp>

#include "hardware/isa/encoding.h"
#include "simulator/random/random_program.h"
#include "support/formats/json.h"
#include "support/formats/npy.h"
#include "support/process.h"
#include "tests/testing/fixtures.h"
#include "tests/testing/model_folder.h"

namespace vtakit {
namespace {

class Models : public testing::Test {
 protected:
  Json report_of(std::vector<std::string> words, const Config& config) const {
    write_json_file(scratch_ / "config.json", config_to_json(config));
    words.insert(words.begin(), built_program("vtakit"));
    words.insert(words.end(), {"--config", scratch_ / "config.json", "--report", scratch_ / "report.json"});
    const ProcessResult result = run_process(words);
    require(result.status == 0, "on {}: {}", config_to_json(config).dump(), result.err);
    return read_json_file(scratch_ / "report.json");
  }

  Json compile(const std::string& model, const Config& config) const {
    return report_of({"compile", ModelFolder(model).model(), "-o", scratch_ / "model.vta"}, config);
  }

  ScratchDir scratch_;
};

void expect_every_multiply_add_offloaded(const Json& report) {
  EXPECT_GT(report.at("macs").at("total"), 0);
  EXPECT_EQ(report.at("macs").at("accelerator"), report.at("macs").at("total"));
}

// In buffers of a few elements no tile fits, and the layers stay on the CPU, which rounds differently.
Config next_config_with_room(uint64_t& seed) {
  while (true) {
    const Config config = random_config(seed++);
    const auto has_room = [&](Memory memory) { return config.depth(memory) >= 32; };
    if (std::ranges::all_of(std::array{Memory::kUop, Memory::kInp, Memory::kWgt, Memory::kAcc}, has_room))
      return config;
  }
}

TEST_F(Models, TheExampleVerifiesAndIsAccurate) {
  const std::filesystem::path folder = source_dir() / "examples/fashion_mnist";
  const Json report = report_of({"run", folder / "model.onnx", "--input", folder / "images.npy", "--labels",
                                 folder / "labels.npy", "--verify"},
                                extended_config());
  EXPECT_NEAR(report.at("accuracy"), 0.9375, 0.01);  // ONNX Runtime's
  EXPECT_EQ(report.at("launches"), 1);
  expect_every_multiply_add_offloaded(report);
}

TEST_F(Models, ImageNetworksAreOneLaunchBetweenPackingAndUnpacking) {
  SKIP_WITHOUT_SHARED_DIR();
  for (const std::string model : {"resnet18_int8", "mobilenetv2_int8"}) {
    for (const Config& config : {classic_config(), extended_config()}) {
      const Json report = compile(model, config);
      EXPECT_EQ(report.at("launches"), 1);
      expect_every_multiply_add_offloaded(report);
      std::vector<std::string> on_host;
      for (const Json& layer : report.at("layers")) {
        if (layer.at("device") == "cpu") on_host.push_back(layer.at("op"));
      }
      EXPECT_THAT(on_host, testing::ElementsAre("QuantizeLinear", "Pack", "Unpack", "DequantizeLinear"));
    }
  }
}

TEST_F(Models, ACoarseRoundingSurvivesFusion) {
  SKIP_WITHOUT_SHARED_DIR();
  constexpr double kStep = 1.0 / 32;  // of each case's output
  for (const std::string name : {"coarse_then_fine", "two_bits_then_fine", "two_bits_then_conv"}) {
    const std::filesystem::path folder = shared_dir() / "cases" / name;
    const Tensor expected = read_npy(folder / "expected_0.npy");
    const auto share_within_a_step = [&] {
      const Tensor output = read_npy(scratch_ / "out/output_0.npy");
      double near = 0;
      for (int64_t i = 0; i < expected.count(); ++i) {
        near += std::abs(output.as_double(i) - expected.as_double(i)) <= kStep ? 1 : 0;
      }
      return near / static_cast<double>(expected.count());
    };
    const auto run_with = [&](std::vector<std::string> words) {
      words.insert(words.end(),
                   {folder / "model.onnx", "--input", folder / "input_0.npy", "--output", scratch_ / "out"});
      return words;
    };
    for (const Config& config : {classic_config(), extended_config()}) {
      expect_every_multiply_add_offloaded(report_of(run_with({"run", "--verify"}), config));
      EXPECT_GE(share_within_a_step(), 0.95) << name << " on " << summarize(config);
    }
    ASSERT_EQ(run_process(run_with({built_program("vtakit"), "run", "--device", "cpu"})).status, 0);
    EXPECT_GE(share_within_a_step(), 0.95) << name << " on the CPU";
  }
}

TEST_F(Models, DoublingABufferCostsAtMostTwoPercent) {
  SKIP_WITHOUT_SHARED_DIR();
  for (const std::string model : {"resnet8_int8", "resnet18_int8"}) {
    const double cycles = compile(model, classic_config()).at("cycles");
    for (int Config::* size : {&Config::log_uop_buff_size, &Config::log_inp_buff_size,
                               &Config::log_wgt_buff_size, &Config::log_acc_buff_size}) {
      Config config = classic_config();
      ++(config.*size);
      EXPECT_LE(compile(model, config).at("cycles"), 1.02 * cycles)
          << model << " on " << config_to_json(config);
    }
  }
}

TEST_F(Models, ResNet8GivesTheSameBytesOnRandomConfigs) {
  SKIP_WITHOUT_SHARED_DIR();
  // Eleven images leave the last hardware batch partly empty.
  const Tensor all = read_npy(shared_dir() / "models/resnet8_int8/input_0.npy");
  Tensor images(all.dtype(), {11, 32, 32, 3});
  std::ranges::copy(all.bytes().first(images.bytes().size()), images.bytes().begin());
  write_npy(scratch_ / "images.npy", images);
  const auto output_on = [&](const Config& config) {
    expect_every_multiply_add_offloaded(report_of({"run", ModelFolder("resnet8_int8").model(), "--input",
                                                   scratch_ / "images.npy", "--output", scratch_ / "out"},
                                                  config));
    return read_file(scratch_ / "out/output_0.npy");
  };

  int wide = 0;
  uint64_t seed = 0;
  for (const Config& preset : {classic_config(), extended_config()}) {
    const Bytes expected = output_on(preset);
    for (int count = 0; count < 12; ++count) {
      Config config = next_config_with_room(seed);
      config.extensions = preset.extensions;
      SCOPED_TRACE(config_to_json(config).dump());
      EXPECT_TRUE(output_on(config) == expected);
      if (Encoding(config).instruction_bytes() > 16) ++wide;
    }
  }
  EXPECT_GE(wide, 3);
}

}  // namespace
}  // namespace vtakit
