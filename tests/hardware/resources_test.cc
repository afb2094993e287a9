// The estimate against what scripts/rtl/synthesize.py measured. Its costs were set from classic and extended,
// so only other configs can test it. They are spelt out here, since a figure belongs to exactly one config.
#include "hardware/resources/resources.h"

#include <nlohmann/json.hpp>

#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

Resources estimate_for(std::string_view keys) {
  return estimate_resources(config_from_json(parse_json(keys)));
}

void expect_within_10_percent(const Resources& estimate, const Resources& yosys) {
  EXPECT_NEAR(estimate.luts, yosys.luts, 0.1 * yosys.luts);
  EXPECT_NEAR(estimate.flip_flops, yosys.flip_flops, 0.1 * yosys.flip_flops);
  EXPECT_EQ(estimate.dsps, yosys.dsps);
  EXPECT_EQ(estimate.block_rams, yosys.block_rams);
}

TEST(Resources, MatchYosysOnATallArrayThatWasHeldOut) {
  expect_within_10_percent(estimate_for(R"({
      "LOG_BLOCK_IN": 5, "LOG_BLOCK_OUT": 2, "LOG_UOP_BUFF_SIZE": 12, "LOG_INP_BUFF_SIZE": 13,
      "LOG_WGT_BUFF_SIZE": 14, "LOG_ACC_BUFF_SIZE": 11, "LOG_INSN_QUEUE_DEPTH": 5, "LOG_TOKEN_QUEUE_DEPTH": 5,
      "LOG_BUS_WIDTH": 7, "LOG_BURST_BEATS": 2, "EXTENSIONS": ["overwrite", "depthwise", "requantize"]})"),
                           {15626, 7975, 76, 23});
}

TEST(Resources, MatchYosysOnAWideBusThatWasHeldOut) {
  expect_within_10_percent(estimate_for(R"({
      "BASE": "extended", "LOG_BATCH": 1, "LOG_BLOCK_IN": 3, "LOG_BLOCK_OUT": 2, "LOG_UOP_BUFF_SIZE": 11,
      "LOG_INP_BUFF_SIZE": 12, "LOG_WGT_BUFF_SIZE": 12, "LOG_ACC_BUFF_SIZE": 13, "LOG_INSN_QUEUE_DEPTH": 0,
      "LOG_TOKEN_QUEUE_DEPTH": 0, "LOG_BUS_WIDTH": 9, "LOG_BURST_BEATS": 8})"),
                           {23179, 10116, 56, 5});
}

TEST(Resources, MatchYosysOnModernWhoseCostsWereReckonedBeforehand) {
  const Resources estimate = estimate_resources(modern_config());
  EXPECT_NEAR(estimate.luts, 37805, 0.1 * 37805);
  EXPECT_NEAR(estimate.flip_flops, 16411, 0.1 * 16411);
  EXPECT_EQ(estimate.dsps, 176);
  EXPECT_NEAR(estimate.block_rams, 123.5, 0.5);
}

// Up to 16 times the presets' multipliers. In this family Yosys leaves the DSPs' registers among the
// flip-flops, which are therefore not compared.
TEST(Resources, MatchYosysOnUltraScaleConfigsThatWereHeldOut) {
  const std::vector<std::pair<std::string, Resources>> cases{
      {R"("LOG_INP_BUFF_SIZE": 16, "LOG_ACC_BUFF_SIZE": 18, "LOG_BUS_WIDTH": 7)",
       {.luts = 34862, .dsps = 176, .block_rams = 157}},
      {R"("LOG_BLOCK_IN": 5, "LOG_BLOCK_OUT": 4, "LOG_BUS_WIDTH": 7)",
       {.luts = 45727, .dsps = 304, .block_rams = 116}},
      {R"("LOG_BLOCK": 5, "LOG_INP_BUFF_SIZE": 17, "LOG_WGT_BUFF_SIZE": 19,
          "LOG_ACC_BUFF_SIZE": 18, "LOG_BUS_WIDTH": 7)",
       {.luts = 85290, .dsps = 608, .block_rams = 230}},
      {R"("LOG_BLOCK": 6, "LOG_INP_BUFF_SIZE": 17, "LOG_WGT_BUFF_SIZE": 21,
          "LOG_ACC_BUFF_SIZE": 18, "LOG_BUS_WIDTH": 9)",
       {.luts = 245414, .dsps = 2240, .block_rams = 571.5}},
  };
  for (const auto& [keys, yosys] : cases) {
    const Resources estimate = estimate_for(R"({"BASE": "extended", )" + keys + "}");
    EXPECT_NEAR(estimate.luts, yosys.luts, 0.1 * yosys.luts) << keys;
    EXPECT_EQ(estimate.dsps, yosys.dsps) << keys;
    EXPECT_NEAR(estimate.block_rams, yosys.block_rams, 0.02 * yosys.block_rams) << keys;
  }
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
