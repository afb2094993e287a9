// The estimate against what scripts/rtl/synthesize.py measured.
#include "hardware/resources/resources.h"

#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

void expect_within_10_percent(const Resources& estimate, const Resources& yosys) {
  EXPECT_NEAR(estimate.luts, yosys.luts, 0.1 * yosys.luts);
  EXPECT_NEAR(estimate.flip_flops, yosys.flip_flops, 0.1 * yosys.flip_flops);
  EXPECT_EQ(estimate.dsps, yosys.dsps);
  EXPECT_NEAR(estimate.block_rams, yosys.block_rams, 0.5);
}

TEST(Resources, MatchYosysOnThePresets) {
  expect_within_10_percent(estimate_resources(extended_config()), {21505, 19439, 176, 116});
  expect_within_10_percent(estimate_resources(modern_config()), {35761, 23862, 176, 123.5});
}

TEST(Resources, EachExtensionHasACost) {
  const Resources base = estimate_resources({});
  for (const auto& [name, enabled] : kExtensionSwitches) {
    Config config;
    config.extensions.*enabled = true;
    EXPECT_GT(estimate_resources(config).luts, base.luts) << name;
  }
}

}  // namespace
}  // namespace vtakit
