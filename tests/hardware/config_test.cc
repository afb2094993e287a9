#include "hardware/config/config.h"

#include <nlohmann/json.hpp>

#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Config parse(std::string_view text) { return config_from_json(parse_json(text)); }

std::string refusal(std::string_view text) {
  return error_of([&] { parse(text); });
}

TEST(Config, TheOriginalsFileIsClassic) {
  EXPECT_EQ(parse(R"({"TARGET": "pynq", "HW_VER": "0.0.2", "LOG_INP_WIDTH": 3, "LOG_WGT_WIDTH": 3,
      "LOG_ACC_WIDTH": 5, "LOG_BATCH": 0, "LOG_BLOCK": 4, "LOG_UOP_BUFF_SIZE": 15, "LOG_INP_BUFF_SIZE": 15,
      "LOG_WGT_BUFF_SIZE": 18, "LOG_ACC_BUFF_SIZE": 17})"),
            load_config("classic"));
}

TEST(Config, OlderKeysAreUnderstood) {
  const Config config = parse(R"({"HW_FREQ": 142, "HW_CLK_TARGET": 7, "HW_VER": "0.0.0", "LOG_OUT_WIDTH": 3,
      "LOG_BLOCK_IN": 5, "LOG_BLOCK_OUT": 3})");
  EXPECT_EQ(config.clock_mhz, 142);
  EXPECT_EQ(config.block_in(), 32);
  EXPECT_EQ(config.block_out(), 8);
}

TEST(Config, ClassicHasTheOriginalsDepths) {
  const Config config = classic_config();
  EXPECT_EQ(config.depth(Memory::kUop), 8192);
  EXPECT_EQ(config.depth(Memory::kInp), 2048);
  EXPECT_EQ(config.depth(Memory::kWgt), 1024);
  EXPECT_EQ(config.depth(Memory::kAcc), 2048);
}

TEST(Config, KeysInAnyCaseAndNumbersInQuotesAreRead) {
  const Config config = parse(R"({"base": "Extended", "log_block": " 5", "Log_Batch": 1.0})");
  EXPECT_EQ(summarize(config), "2x32x32, 64-bit bus, extended ISA");
}

TEST(Config, SurvivesItsOwnJson) {
  const Config config =
      parse(R"({"LOG_BLOCK_IN": 3, "DRAM_LATENCY": 7, "EXTENSIONS": ["lookup", "overwrite"]})");
  EXPECT_EQ(config_from_json(config_to_json(config)), config);
  EXPECT_TRUE(config.extensions.lookup && config.extensions.overwrite && !config.extensions.requantize);
}

TEST(Config, ATypoIsRefusedWithTheNearestWord) {
  EXPECT_EQ(refusal(R"({"LOG_BLOK": 4})"), R"(unknown key "LOG_BLOK"; did you mean "LOG_BLOCK"?)");
  EXPECT_THAT(refusal(R"({"TARGET": "pinq"})"), HasSubstr(R"(did you mean "pynq")"));
  EXPECT_THAT(refusal(R"({"EXTENSIONS": ["requantise"]})"), HasSubstr(R"(did you mean "requantize")"));
  EXPECT_THAT(error_of([] { load_config("clasic"); }), HasSubstr("neither a preset"));
}

TEST(Config, ImpossibleValuesAreRefusedWithTheWayOut) {
  EXPECT_EQ(refusal(R"({"LOG_BLOCK": 9})"), "LOG_BLOCK is 9; it must be from 2 to 7");
  EXPECT_THAT(refusal(R"({"LOG_BLOCK": 4.5})"), HasSubstr("whole number"));
  EXPECT_THAT(refusal(R"({"LOG_BLOCK": [3, 4]})"), HasSubstr("whole number"));
  EXPECT_THAT(refusal(R"({"LOG_BLOCK": 4, "log_block": 3})"), HasSubstr("twice"));
  EXPECT_THAT(refusal(R"({"LOG_WGT_WIDTH": 2})"), HasSubstr("only 8-bit operands"));
  EXPECT_THAT(refusal(R"({"LOG_BLOCK": 7, "LOG_WGT_BUFF_SIZE": 14})"),
              AllOf(HasSubstr("LOG_WGT_BUFF_SIZE"), HasSubstr("to 15")));
}

TEST(Presets, KeepTheFingerprintsOfTheirRelease) {
  EXPECT_EQ(fingerprint(load_config("classic")), 0x673ae276);
  EXPECT_EQ(fingerprint(load_config("extended")), 0xa4db7df7);
  EXPECT_EQ(fingerprint(load_config("modern")), 0x968ccf8b);
  EXPECT_EQ(config_to_json(load_config("extended"))["EXTENSIONS"].dump(),
            R"(["requantize","pad_value","depthwise","lookup","overwrite"])");
}

TEST(Presets, ModernKeepsTheMultipliersAndTheBusOfTheOriginal) {
  EXPECT_EQ(summarize(load_config("Modern")), "1x16x16, 64-bit bus, modern ISA");
  EXPECT_EQ(config_to_json(load_config("modern"))["EXTENSIONS"].dump(),
            R"(["requantize","pad_value","depthwise","lookup","overwrite","wide_store","interpolate",)"
            R"("packed_weights","fused_requantize","fused_residual","sliding_window","max_mode","reduce",)"
            R"("gather_weights","interleave"])");
}

TEST(Config, AllMeansEverySwitchAndIsWrittenAsTheirNames) {
  const Json names = config_to_json(parse(R"({"EXTENSIONS": "all"})"))["EXTENSIONS"];
  ASSERT_EQ(names.size(), kExtensionSwitches.size());
  for (size_t i = 0; i < names.size(); ++i)
    EXPECT_EQ(names[i].get<std::string>(), kExtensionSwitches[i].name);
  EXPECT_EQ(sizeof(Extensions), kExtensionSwitches.size()) << "a member of Extensions has no switch";
}

TEST(Config, TheOriginalsNamesChangeABaseLikeOurs) {
  const Config config =
      with_keys(extended_config(), parse_json(R"({"log_block": 3, "LOG_BLOCK_OUT": 5, "HW_FREQ": 50})"));
  EXPECT_EQ(summarize(config), "1x8x32, 64-bit bus, extended ISA");
  EXPECT_EQ(config.clock_mhz, 50);
}

TEST(Config, TheFingerprintFollowsWhatProgramsDependOn) {
  EXPECT_EQ(fingerprint(parse(R"({"LOG_BUS_WIDTH": 8, "CLOCK_MHZ": 333})")), fingerprint(classic_config()));
  EXPECT_NE(fingerprint(extended_config()), fingerprint(classic_config()));
  EXPECT_EQ(describe_mismatch(parse(R"({"LOG_BLOCK_IN": 3})"), classic_config()), "LOG_BLOCK_IN is 3, not 4");
}

}  // namespace
}  // namespace vtakit
