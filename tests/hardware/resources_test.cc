// The estimate against what scripts/rtl/synthesize.py measured.
#include "hardware/resources/resources.h"

#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

void expect_within_15_percent(const Config& config, const Resources& yosys) {
  const Resources estimate = estimate_resources(config);
  EXPECT_NEAR(estimate.luts, yosys.luts, 0.15 * yosys.luts);
  EXPECT_NEAR(estimate.flip_flops, yosys.flip_flops, 0.15 * yosys.flip_flops);
  EXPECT_NEAR(estimate.dsps, yosys.dsps, 0.15 * yosys.dsps);
  EXPECT_NEAR(estimate.block_rams, yosys.block_rams, 0.15 * yosys.block_rams);
}

TEST(Resources, MatchYosysOnThePresets) {
  expect_within_15_percent(classic_config(), {23390, 12594, 176, 116});
  expect_within_15_percent(extended_config(), {34490, 15822, 176, 116});
}

TEST(Resources, MatchYosysOnConfigsLeftOutOfTheCalibration) {
  const std::filesystem::path configs = source_dir() / "tests/simulator/rtl/configs";
  expect_within_15_percent(load_config(configs / "tall.json"), {15626, 7975, 76, 23});
  expect_within_15_percent(load_config(configs / "wide_bus.json"), {23179, 10116, 56, 5});
}

TEST(Resources, EachExtensionCostsLogicAndNoMultiplier) {
  const Resources base = estimate_resources({});
  for (const auto& [name, enabled] : kExtensionSwitches) {
    Config config;
    config.extensions.*enabled = true;
    EXPECT_GT(estimate_resources(config).luts, base.luts) << name;
    EXPECT_EQ(estimate_resources(config).dsps, base.dsps) << name;
  }
}

}  // namespace
}  // namespace vtakit
