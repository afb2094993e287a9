// What the compiler makes of the array's modes: fused requantising, fused residuals, the window and the
// maximum.
#include <nlohmann/json.hpp>

#include "compiler/vta/schedule/search.h"
#include "compiler/vta/stored/schedule_file.h"
#include "networks.h"
#include "tests/testing/fixtures.h"

namespace vtakit::accel {
namespace {

constexpr Window kPaddedThreeByThree{.kernel = {3, 3}, .pad_before = {1, 1}};

Config with_all_modes() { return {.extensions = all_extensions()}; }

struct Steps {
  int64_t array = 0;
  int64_t alu = 0;
};

// After checking the results.
Steps steps_of(NetworkMaker& make, const Overrides& overrides = {}) {
  EXPECT_EQ(make.run_and_check(overrides), "");
  Steps steps;
  for (const Instruction& it : instructions_of(with_all_modes(), make.program))
    (it.is_gemm() ? steps.array : steps.alu) += it.loops.steps();
  return steps;
}

// As a model has it: the layer's result is rounded, and then an input of `type` is added.
void add_residual_after_rounding(NetworkMaker& make, IntType type) {
  const Quantize last = last_rounding(make.last());
  Activation& output = make.network.activations[make.last().output];
  output.type = type;
  const auto scaled = [&](double factor) {
    return make.quantization(last.quantization.scale * factor, type);
  };
  const Quantization inner = scaled(0.83);
  const Operand addend{make.input(Activation(output)).id, scaled(1.3)};
  make.last().stages = {Quantize{inner, type}, Dequantize{inner}, Residual{addend},
                        Quantize{scaled(1.7), type}};
}

TEST(FusedRequantize, LeavesAPaddedConvolutionOnlyItsProducts) {
  NetworkMaker make(with_all_modes(), 1);
  make.conv(make.input({1, {7, 7}, 128}), 64, kPaddedThreeByThree, {1, 1});
  const Steps steps = steps_of(make);
  EXPECT_EQ(steps.array, 19 * 19 * 8 * 4);
  EXPECT_EQ(steps.alu, 0);
}

TEST(FusedRequantize, MovesAHighPlaneUpAndTakesNegativeScales) {
  NetworkMaker make(with_all_modes(), 2);
  make.conv(make.input({1, {5, 5}, 32, kInt16}), 32, {});
  Scale signs{std::vector<Affine>(32)};
  signs.channels[3].scale = signs.channels[20].scale = -1;
  make.last().stages.insert(make.last().stages.begin(), signs);
  const Steps steps = steps_of(make);
  EXPECT_EQ(steps.array, 2 * 25 * 2 * 2);
  EXPECT_EQ(steps.alu, 0);
}

TEST(FusedResidual, TakesAStepForEachPlaneOfABlock) {
  for (const IntType type : {kInt8, kInt16}) {
    NetworkMaker make(with_all_modes(), 3);
    make.conv(make.input({1, {6, 6}, 16}), 48, {});
    add_residual_after_rounding(make, type);
    const Steps steps = steps_of(make);
    EXPECT_EQ(steps.array, 36 * 3 * (1 + plane_count(type)));
    EXPECT_EQ(steps.alu, 0);
  }
}

TEST(MaxMode, TakesAStepForEachTap) {
  NetworkMaker make(with_all_modes(), 4);
  const Operand x = make.input({1, {8, 8}, 32});
  make.pool(x, {Pool::Kind::kMax, {.kernel = {2, 2}, .stride = {2, 2}}});
  make.last().stages = {Quantize{x.quantization}};
  const Steps steps = steps_of(make);
  EXPECT_EQ(steps.array, 16 * 4 * 2);
  EXPECT_EQ(steps.alu, 0);
}

TEST(SlidingWindow, TakesAStepForEachRowOfTheKernelOnceItIsFull) {
  for (const int64_t size : {3, 5, 7}) {
    NetworkMaker make(with_all_modes(), 5);
    const Extent pad{size / 2, size / 2};
    make.conv(make.input({1, {4, 20}, 16}), 16, {.kernel = {size, size}, .pad_before = pad}, pad, 16);
    const std::vector<LayerChoice> choices =
        read_schedules(parse_json(write_schedules({{"layer0", "depthwise_vector",
                                                    Schedule{.tile_pixels = {4, 20},
                                                             .chunk_taps = {size, size},
                                                             .padding = Padding::kFill,
                                                             .slide = Slide::kAcross}}})));
    EXPECT_EQ(steps_of(make, {.choices = &choices}).array, 4 * (20 + size - 1) * size);
  }
}

TEST(SlidingWindow, SaysWhyItCannotSlide) {
  NetworkMaker make(with_all_modes(), 6);
  make.conv(make.input({1, {6, 6}, 16}), 16, kPaddedThreeByThree, {1, 1}, 16);
  const auto objection = [&](const Config& config, const Schedule& schedule) {
    const LayerChoice choice{"layer0", "", schedule};
    return why_unsupported(config, make.network.activations, make.last(), &choice).value_or(Reason{}).text;
  };
  EXPECT_THAT(objection(extended_config(), {.slide = Slide::kDown}), testing::HasSubstr("sliding_window"));
  EXPECT_THAT(objection(with_all_modes(), {.slide = Slide::kDown}), testing::HasSubstr("all taps"));
  EXPECT_THAT(objection(with_all_modes(), {.chunk_taps = {3, 3}, .slide = Slide::kDown}),
              testing::HasSubstr("padding filled"));
}

void add_random_windowed_layer(NetworkMaker& make) {
  const auto extent = [&](int64_t low, int64_t high) {
    return Extent{make.between(low, high), make.between(low, high)};
  };
  const Operand x = make.input({1, extent(5, 14), make.between(2, 40), make.pick_type()});
  const int64_t channels = make.shape_of(x).channels;
  Window window{extent(1, make.one_in(4) ? 10 : 4), extent(1, make.one_in(2) ? 3 : 1)};
  window.pad_before = {window.kernel.y / 2, window.kernel.x / 2};
  if (make.one_in(3)) {
    make.pool(x, {make.one_in(3) ? Pool::Kind::kMax : Pool::Kind::kAverage, window, make.one_in(2),
                  window.pad_before});
    return;
  }
  window.dilation = extent(1, make.one_in(3) ? 3 : 1);
  make.conv(x, channels, window, window.pad_before, make.one_in(4) ? 1 : channels);
  if (make.one_in(2)) add_residual_after_rounding(make, make.pick_type());
}

// Any legal one, as a user might write it.
Schedule random_schedule(const Workload& workload, NetworkMaker& dice) {
  for (;;) {
    const Extent outputs = workload.outputs();
    Schedule it{.tile_pixels = {dice.between(1, outputs.y), dice.between(1, outputs.x)},
                .tile_blocks = dice.between(1, workload.output_blocks()),
                .chunk_taps = {dice.between(1, workload.taps().y), dice.between(1, workload.taps().x)},
                .chunk_blocks = dice.between(1, 8),
                .order = static_cast<LoopOrder>(dice.between(0, 1)),
                .padding = static_cast<Padding>(dice.between(0, 1)),
                .input_slots = dice.between(1, 3),
                .weight_slots = dice.between(1, 3),
                .sum_slots = dice.between(1, 2),
                .slide = static_cast<Slide>(dice.between(0, 2))};
    if (it.slide != Slide::kNone) it.chunk_taps = workload.taps();
    if (!why_illegal(workload, it)) return it;
  }
}

TEST(ArrayModes, GiveTheSameBytesWithAnyBlocksAndSchedule) {
  int slid = 0;
  for (int seed = 0; seed < 80; ++seed) {
    std::vector<int8_t> expected;
    for (const auto& [log_in, log_out] : {std::pair{4, 4}, {3, 3}, {2, 2}, {5, 5}, {3, 4}, {4, 3}}) {
      Config config = with_all_modes();
      config.log_block_in = log_in;
      config.log_block_out = log_out;
      NetworkMaker make(config, seed);
      make.mixes_widths = true;
      add_random_windowed_layer(make);
      NetworkMaker dice(config, seed * 64 + log_in * 8 + log_out);
      const Workload workload(config, plan_layer(config, make.network.activations, make.last()));
      const std::vector<LayerChoice> choices{{"layer0", "", random_schedule(workload, dice)}};
      slid += int{choices[0].schedule->slide != Slide::kNone};

      SCOPED_TRACE(fmt::format("seed {}, blocks of 2^{} and 2^{}, {}", seed, log_in, log_out,
                               write_schedules(choices)));
      ASSERT_EQ(make.run_and_check({.choices = &choices}), "");
      if (expected.empty()) expected = make.result;
      ASSERT_TRUE(make.result == expected);
    }
  }
  EXPECT_GT(slid, 60);
}

}  // namespace
}  // namespace vtakit::accel
