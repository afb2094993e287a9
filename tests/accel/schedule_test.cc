#include <nlohmann/json.hpp>

#include "compiler/vta/schedule/search.h"
#include "compiler/vta/stored/schedule_file.h"
#include "networks.h"
#include "simulator/timing/timing_model.h"
#include "support/integers.h"
#include "tests/testing/fixtures.h"

namespace vtakit::accel {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr Window kThreeByThree{.kernel = {3, 3}, .pad_before = {1, 1}};

NetworkMaker one_convolution(const Config& config, int64_t size = 14, int64_t inputs = 32,
                             int64_t outputs = 48) {
  NetworkMaker make(config, 1);
  make.conv(make.input({1, {size, size}, inputs}), outputs, kThreeByThree, {1, 1});
  return make;
}

// A stem, a residual block, an inverted bottleneck and a classifier.
Network small_cnn() {
  NetworkMaker make(classic_config(), 2);
  const Operand stem = make.conv(make.input({1, {56, 56}, 16}), 64, {{3, 3}, {2, 2}, {}, {1, 1}}, {1, 1});
  make.conv(make.conv(stem, 64, kThreeByThree, {1, 1}), 64, kThreeByThree, {1, 1});
  make.last().stages.insert(make.last().stages.begin(),
                            Residual{{stem.id, last_rounding(make.last()).quantization}});
  const Operand wide = make.conv({make.last().output, last_rounding(make.last()).quantization}, 192, {});
  const Operand deep = make.conv(make.conv(wide, 192, {{3, 3}, {2, 2}, {}, {1, 1}}, {1, 1}, 192), 256, {});
  make.conv(make.pool(deep, {Pool::Kind::kAverage, {.kernel = {14, 14}}}), 100, {});
  return make.network;
}

TEST(Search, EveryScheduleOfferedIsLegalAndExact) {
  Config config = extended_config();
  config.log_acc_buff_size = 13;
  config.extensions.pad_value = false;
  NetworkMaker make = one_convolution(config);
  std::vector<Schedule> offered;
  for_each_schedule(Workload(config, plan_layer(config, make.network.activations, make.last())),
                    [&](const Schedule& schedule, const SlotSizes&) { offered.push_back(schedule); });
  ASSERT_GT(offered.size(), 100);
  for (const Schedule& schedule : offered) {
    const std::string file = write_schedules({{"layer0", "conv2d", schedule}});
    const std::vector<LayerChoice> choices = read_schedules(parse_json(file));
    ASSERT_EQ(make.run_and_check({.choices = &choices}), "") << file;
  }
}

TEST(Search, DoublingABufferCostsAtMostTwoPercent) {
  const Network network = small_cnn();
  for (const Config& base : {classic_config(), extended_config()}) {
    const int64_t cycles = compile(base, network).launches[0].cycles;
    for (const auto buffer : {&Config::log_uop_buff_size, &Config::log_inp_buff_size,
                              &Config::log_wgt_buff_size, &Config::log_acc_buff_size}) {
      Config larger = base;
      ++(larger.*buffer);
      EXPECT_LE(compile(larger, network).launches[0].cycles, cycles * 1.02) << config_to_json(larger).dump();
    }
  }
}

TEST(Search, TransfersOverlapWithTheArray) {
  const int64_t steps = 28 * 28 * 9 * 8 * 8;
  EXPECT_LT(
      compile(extended_config(), one_convolution(extended_config(), 28, 128, 128).network).launches[0].cycles,
      steps * 1.02);
}

TEST(Search, ALayerStartsLoadingBeforeTheLastOneHasFinished) {
  NetworkMaker make = one_convolution(extended_config(), 28, 64, 64);
  const int64_t alone = compile(extended_config(), make.network).launches[0].cycles;
  make.conv({make.last().output, last_rounding(make.last()).quantization}, 64, kThreeByThree, {1, 1});
  EXPECT_LT(compile(extended_config(), make.network).launches[0].cycles, 2 * alone - 500);
}

// The LOADs and STOREs of the four blocks all span the same addresses.
TEST(Tokens, ALayerStartsOnItsFirstChannelsWhileTheLastOneWorksOnOthers) {
  const Config config = extended_config();
  NetworkMaker make(config, 8);
  make.conv(make.conv(make.input({1, {8, 8}, 64}), 64, kThreeByThree, {1, 1}, 64), 64, kThreeByThree, {1, 1},
            64);
  const Schedule by_block{
      .tile_pixels = {8, 8}, .chunk_taps = {3, 3}, .input_slots = 2, .weight_slots = 2, .sum_slots = 2};
  const std::vector<LayerChoice> choices{{"layer0", "", by_block}, {"layer1", "", by_block}};
  ASSERT_EQ(make.run_and_check({.choices = &choices}), "");

  const std::vector<Instruction> program = instructions_of(config, make.program);
  std::vector<CycleSpan> spans;
  predict_cycles(config, program, {0, micro_ops_in(config, make.program.image), &spans});
  const int64_t last_store = make.program.launches[0].layers[0].last_store;
  const auto first_load =
      std::find_if(program.begin() + last_store, program.end(),
                   [](const Instruction& it) { return it.transfer.memory == Memory::kInp; });
  EXPECT_LT(spans.at(first_load - program.begin()).start, spans[last_store].start);
}

TEST(Padding, IsWrittenOnceForEachSlot) {
  NetworkMaker make(extended_config(), 9);
  make.conv(make.input({1, {6, 6}, 128}), 128, kThreeByThree, {1, 1}, 128);
  const std::vector<LayerChoice> choices{
      {"layer0", "",
       Schedule{.tile_pixels = {6, 6}, .chunk_taps = {3, 3}, .padding = Padding::kFill, .input_slots = 2}}};
  ASSERT_EQ(make.run_and_check({.choices = &choices}), "");
  int64_t filled = 0;
  for (const Instruction& it : instructions_of(extended_config(), make.program))
    filled += it.transfer.padded_elements() - it.transfer.y_size * it.transfer.x_size;
  EXPECT_EQ(filled, 2 * (8 * 8 - 6 * 6));
}

TEST(Padding, AroundWholePixelsComesWithTheirOneLoad) {
  NetworkMaker make = one_convolution(extended_config(), 6, 32, 16);
  const std::vector<LayerChoice> choices{
      {"layer0", "",
       Schedule{.tile_pixels = {6, 6}, .chunk_taps = {3, 3}, .chunk_blocks = 2, .padding = Padding::kFill}}};
  ASSERT_EQ(make.run_and_check({.choices = &choices}), "");
  const auto loads_inputs = [](const Instruction& it) { return it.transfer.memory == Memory::kInp; };
  EXPECT_EQ(std::ranges::count_if(instructions_of(extended_config(), make.program), loads_inputs), 1);
}

TEST(Strategies, TransposedConvolutionMultipliesNoInsertedZeros) {
  NetworkMaker make(classic_config(), 3);
  make.transposed_conv(make.input({1, {8, 8}, 16}), 16, {.kernel = {4, 4}, .stride = {2, 2}});
  ASSERT_EQ(make.run_and_check(), "");
  int64_t steps = 0;
  for (const Instruction& instruction : instructions_of(classic_config(), make.program)) {
    if (instruction.is_gemm() && !instruction.reset) steps += instruction.loops.steps();
  }
  EXPECT_LE(steps, 8 * 8 * 4 * 4);
}

TEST(Strategies, DepthwiseVectorsTakeASixteenthOfTheWeightSpace) {
  const auto weights_loaded = [](const std::string& strategy) {
    NetworkMaker make(extended_config(), 4);
    make.conv(make.input({1, {4, 4}, 256}), 256, {.kernel = {4, 4}}, {0, 0}, 256);
    EXPECT_EQ(make.run_and_check({.strategies = {{"layer0", strategy}}}), "");
    int64_t elements = 0;
    for (const Instruction& i : instructions_of(extended_config(), make.program)) {
      if (i.opcode == Opcode::kLoad && i.transfer.memory == Memory::kWgt)
        elements += i.transfer.y_size * i.transfer.x_size;
    }
    return elements;
  };
  EXPECT_EQ(weights_loaded("depthwise"), 256);
  EXPECT_EQ(weights_loaded("depthwise_vector"), 16);
}

TEST(Strategies, APinThatDoesNotApplySaysWhy) {
  NetworkMaker make(classic_config(), 5);
  make.conv(make.input({1, {4, 4}, 32}), 32, kThreeByThree, {1, 1}, 32);
  EXPECT_THAT(error_of([&] { make.run_and_check({.strategies = {{"layer0", "depthwise_vector"}}}); }),
              AllOf(HasSubstr("layer0"), HasSubstr("lacks the depthwise extension")));
}

TEST(Strategies, AResidualTooCoarseForTheContractIsRefused) {
  NetworkMaker make = one_convolution(classic_config());
  Operand addend = make.input({1, {14, 14}, 48});
  addend.quantization.scale = 1000 * last_rounding(make.last()).quantization.scale;
  make.last().stages.insert(make.last().stages.begin(), Residual{addend});
  EXPECT_THAT(why_unsupported(classic_config(), make.network.activations, make.last()).value().text,
              HasSubstr("1e+03 times"));
}

// Training leaves dead channels like this, and converters then give them a bias that fills 32 bits.
TEST(Strategies, ADeadChannelWithATinyScaleLeavesItsLayerOneRequant) {
  NetworkMaker make = one_convolution(extended_config());
  Conv& conv = std::get<Conv>(make.last().core);
  std::vector<int8_t> weights = conv.weights.values();
  std::fill_n(weights.begin(), weights.size() / 48, 0);
  conv.weights = SharedWeights(std::move(weights));
  conv.bias[0] = 20 * last_rounding(make.last()).quantization.scale;
  conv.weight_quantization[0].scale = conv.bias[0] / 0x1p33 / make.last().inputs[0].quantization.scale;
  EXPECT_EQ(plan_layer(extended_config(), make.network.activations, make.last()).epilogue.passes.size(), 1);
  EXPECT_EQ(make.run_and_check(), "");
}

TEST(Strategies, SizesPastTheInstructionFieldsAreSplit) {
  Config config = classic_config();
  config.log_block_in = config.log_block_out = 2;
  config.log_inp_buff_size = config.log_wgt_buff_size = config.log_acc_buff_size = 21;
  NetworkMaker make(config, 6);
  make.conv(make.input({1, {2, 70000}, 4}), 4, {.kernel = {2, 3}, .dilation = {1, 40}, .pad_before = {1, 40}},
            {0, 40});
  EXPECT_EQ(make.run_and_check(), "");
}

TEST(Patches, FoldAPaddedStemOfStrideOne) {
  const Conv conv{.window = {.kernel = {5, 5}, .pad_before = {2, 2}},
                  .weights = SharedWeights(std::vector<int8_t>(25)),
                  .weight_quantization = {Quantization{}}};
  const Activation image{1, {28, 28}, 1};
  const auto folded = fold_patches(classic_config(), image, conv, image);
  ASSERT_FALSE(folded.empty());
  EXPECT_EQ(folded[0].conv.window.kernel.area(), 2);  // 25 taps need two blocks of 16
}

TEST(Patches, FoldAStemIntoAQuarterOfTheSteps) {
  NetworkMaker make(classic_config(), 7);
  const Operand x = make.input({1, {224, 224}, 3});
  const Operand y = make.conv(x, 64, {{7, 7}, {2, 2}, {}, {3, 3}}, {3, 3});
  const auto folded =
      fold_patches(classic_config(), make.shape_of(x), std::get<Conv>(make.last().core), make.shape_of(y));
  ASSERT_FALSE(folded.empty());
  EXPECT_EQ(folded[0].conv.window.kernel.area(), 4);
  EXPECT_EQ(ceil_div(folded[0].packed.channels, 16), 3);
  // Stored schedules may be for a lighter folding.
  EXPECT_EQ(folded.back().conv.window.kernel.area(), 16);
  EXPECT_EQ(folded.back().packed, (Activation{1, {115, 115}, 12}));
}

class ScheduleFile : public testing::Test {
 protected:
  Program compile_with(const Json& file) const {
    const std::vector<LayerChoice> choices = read_schedules(file);
    return compile(classic_config(), network_, {.choices = &choices});
  }

  std::string error_with(const char* key, const Json& value) {
    Json edited = dumped_;
    edited["layers"]["layer0"][key] = value;
    return error_of([&] { compile_with(edited); });
  }

  Network network_ = one_convolution(classic_config(), 56, 64, 64).network;
  Program program_ = compile(classic_config(), network_);
  Json dumped_ = parse_json(write_schedules(program_.choices));
};

TEST_F(ScheduleFile, ReproducesTheProgram) { EXPECT_TRUE(compile_with(dumped_).image == program_.image); }

TEST_F(ScheduleFile, Version1Opens) {
  const Json file = parse_json(R"({"version": 1, "layers": {"layer0": {"strategy": "conv2d", "tile_height": 2,
      "tile_width": 56, "tile_blocks": 4, "chunk_kernel_height": 3, "chunk_kernel_width": 3, "chunk_blocks": 4,
      "input_slots": 1, "weight_slots": 1, "sum_slots": 1, "order": "channels_outer", "padding": "skip"}}})");
  const Program program = compile_with(file);
  EXPECT_EQ(parse_json(write_schedules(program.choices)), file);
  EXPECT_GT(program.launches[0].cycles, program_.launches[0].cycles);
}

TEST_F(ScheduleFile, AnIllegalScheduleNamesTheBufferAndSizes) {
  EXPECT_THAT(error_with("sum_slots", 4000),
              AllOf(HasSubstr("layer0"), HasSubstr("ACC buffer (4000 slot(s) of"), HasSubstr("holds 2048")));
  EXPECT_THAT(error_with("weight_slots", 4000), AllOf(HasSubstr("WGT buffer"), HasSubstr("holds 1024")));
}

TEST_F(ScheduleFile, AChoiceCanBeTriedWithoutCompiling) {
  const auto objection = [&](const LayerChoice& choice) {
    return why_unsupported(classic_config(), network_.activations, network_.segments[0].layers[0], &choice)
        .value_or(Reason{})
        .text;
  };
  LayerChoice choice = read_schedules(dumped_).at(0);
  EXPECT_EQ(objection(choice), "");
  choice.schedule->sum_slots = 4000;
  EXPECT_THAT(objection(choice), HasSubstr("ACC buffer"));
  EXPECT_THAT(objection({"layer0", "max_pool"}), HasSubstr("not a max pool"));
}

TEST_F(ScheduleFile, SlipsAreNamed) {
  EXPECT_THAT(error_with("tile_hieght", 2), HasSubstr("did you mean \"tile_height\""));
  EXPECT_THAT(error_with("tile_height", 0), HasSubstr("tile_height is 0"));
  EXPECT_THAT(error_with("tile_height", 1.5), HasSubstr("whole number"));
  EXPECT_THAT(error_with("chunk_kernel_width", 4), HasSubstr("the layer has only 3"));
  EXPECT_THAT(error_with("order", "fast"), HasSubstr("pixels_outer"));
  dumped_["layers"]["layerO"] = Json::object();
  EXPECT_THAT(error_with("sum_slots", 1), HasSubstr("the nearest is \"layer0\""));
}

}  // namespace
}  // namespace vtakit::accel
