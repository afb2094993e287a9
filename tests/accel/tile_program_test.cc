// The text of tile programs that are small enough to work out by hand, and the verifier on broken ones.
#include "compiler/vta/schedule/tile_program.h"

#include "compiler/vta/schedule/tile_printer.h"
#include "compiler/vta/schedule/tile_verifier.h"
#include "compiler/vta/schedule/tiling.h"
#include "networks.h"
#include "tests/testing/fixtures.h"

namespace vtakit::accel {
namespace {

// One layer, whose input and output have a scale of 1 and a zero point of 0.
class OneLayer {
 public:
  explicit OneLayer(const Config& config) : config(config), make(config, 1) {}

  Operand input(const Activation& shape) { return {make.input(shape).id, {}}; }

  TileProgram tiled(const Schedule& schedule) {
    make.last().stages = {Quantize{}};
    TileProgram program =
        tile_layer(Workload(config, plan_layer(config, make.network.activations, make.last())), schedule);
    verify(config, program);
    return program;
  }

  std::string text(const Schedule& schedule) { return "\n" + to_string(tiled(schedule)); }

  Config config;
  NetworkMaker make;
};

constexpr Window kPaddedRowOfThree{.kernel = {1, 3}, .pad_before = {0, 1}};

TEST(TileText, SkippedPaddingTakesAGemmForEachRunOfTapsAndTheFullOneFirst) {
  OneLayer layer(extended_config());
  layer.make.conv(layer.input({1, {4, 4}, 32}), 16, kPaddedRowOfThree, {0, 1});
  EXPECT_EQ(
      layer.text(
          {.tile_pixels = {2, 4}, .chunk_taps = {1, 3}, .chunk_blocks = 2, .input_slots = 2, .sum_slots = 2}),
      R"(
  w1 @ WGT[0:6] = load weights[0, 0, 0:3, 0:2]
  in2 @ INP[0:16] = load %0[0, 0:2, 0:4, 0:2]
  sum0 @ ACC[0:8] = gemm in2[0:2, 0:4], w1[0, 1]
  sum0[0:2, 1:4] += gemm in2[0:2, 0:3], w1[0, 0]
  sum0[0:2, 0:3] += gemm in2[0:2, 1:4], w1[0, 2]
  p3 @ ACC[16:18] = load constants
  sum0 = REQUANT sum0, p3[0:2] clamp -128..127
  %1[0, 0:2, 0:4, 0] = store sum0
  in5 @ INP[16:32] = load %0[0, 2:4, 0:4, 0:2]
  sum4 @ ACC[8:16] = gemm in5[0:2, 0:4], w1[0, 1]
  sum4[0:2, 1:4] += gemm in5[0:2, 0:3], w1[0, 0]
  sum4[0:2, 0:3] += gemm in5[0:2, 1:4], w1[0, 2]
  sum4 = REQUANT sum4, p3[0:2] clamp -128..127
  %1[0, 2:4, 0:4, 0] = store sum4
)");
}

TEST(TileText, FilledPaddingIsLoadedAndOneSlotIsReloaded) {
  OneLayer layer(extended_config());
  layer.make.conv(layer.input({1, {2, 4}, 32}), 16,
                  {.kernel = {1, 2}, .dilation = {1, 2}, .pad_before = {0, 1}}, {0, 1});
  EXPECT_EQ(layer.text({.tile_pixels = {2, 4}, .chunk_taps = {1, 2}, .padding = Padding::kFill}), R"(
  w1 @ WGT[0:2] = load weights[0, 0, 0:2, 0]
  in2 @ INP[0:12] = load %0[0, 0:2, -1:5, 0] padded with 0
  sum0 @ ACC[0:8] = gemm in2[0:2, 0:4], w1[0, 0:2] dilation 1x2
  w3 @ WGT[0:2] = load weights[0, 0, 0:2, 1]
  in4 @ INP[0:12] = load %0[0, 0:2, -1:5, 1] padded with 0
  sum0 += gemm in4[0:2, 0:4], w3[0, 0:2] dilation 1x2
  p5 @ ACC[8:10] = load constants
  sum0 = REQUANT sum0, p5[0:2] clamp -128..127
  %1[0, 0:2, 0:4, 0] = store sum0
)");
}

TEST(TileText, AMaximumOnTheBaseIsaGoesThroughAClearedTile) {
  OneLayer layer(classic_config());
  layer.make.pool(layer.input({1, {2, 4}, 16}), {Pool::Kind::kMax, {.kernel = {1, 2}, .stride = {1, 2}}});
  EXPECT_EQ(layer.text({.tile_pixels = {2, 2}, .chunk_taps = {1, 2}}), R"(
  w2 @ WGT[0] = load diagonal(1)
  in3 @ INP[0:8] = load %0[0, 0:2, 0:4, 0]
  sum0 @ ACC[0:4] = 0
  sum0 += gemm in3[0:2, 0:3:2], w2[0, 0]
  sum1 @ ACC[4:8] = 0
  sum1 += gemm in3[0:2, 1:4:2], w2[0, 1]
  sum0 = MAX sum0, sum1
  %1[0, 0:2, 0:2, 0] = store sum0
)");
}

TEST(TileText, EachPhaseOfATransposedConvolutionStoresWithAStride) {
  OneLayer layer(extended_config());
  layer.make.transposed_conv(layer.input({1, {1, 3}, 16}), 16, {.kernel = {1, 2}, .stride = {1, 2}});
  layer.make.network.activations.back().size = {1, 6};
  EXPECT_EQ(layer.text({.tile_pixels = {1, 3}}), R"(
  w1 @ WGT[0] = load weights[0, 0, 0, 0]
  in2 @ INP[0:3] = load %0[0, 0, 0:3, 0]
  sum0 @ ACC[0:3] = gemm in2[0, 0:3], w1[0, 0]
  p3 @ ACC[3:5] = load constants
  sum0 = REQUANT sum0, p3[0:2] clamp -128..127
  %1[0, 0, 0:5:2, 0] = store sum0
  w5 @ WGT[0] = load weights[0, 0, 1, 0]
  sum4 @ ACC[0:3] = gemm in2[0, 0:3], w5[0, 0]
  p6 @ ACC[5:7] = load constants
  sum4 = REQUANT sum4, p6[0:2] clamp -128..127
  %1[0, 0, 1:6:2, 0] = store sum4
)");
}

TEST(TileText, AFusedRequantGoesWithEachRegionsTapsAndTheLargestRegionLast) {
  OneLayer layer(modern_config());
  layer.make.conv(layer.input({1, {2, 4}, 32}), 16, kPaddedRowOfThree, {0, 1});
  EXPECT_EQ(layer.text({.tile_pixels = {2, 4}, .chunk_taps = {1, 3}, .chunk_blocks = 2}), R"(
  w1 @ WGT[0:6] = load weights[0, 0, 0:3, 0:2]
  s2 @ SCALE[0] = load constants
  in3 @ INP[0:16] = load %0[0, 0:2, 0:4, 0:2]
  sum0[0:2, 0] @ ACC[0:8] = gemm in3[0:2, 0], w1[0, 1:3] then REQUANT s2[0] clamp -128..127
  sum0[0:2, 3] @ ACC[0:8] = gemm in3[0:2, 2], w1[0, 0:2] then REQUANT s2[0] clamp -128..127
  sum0[0:2, 1:3] @ ACC[0:8] = gemm in3[0:2, 0:2], w1[0, 0:3] then REQUANT s2[0] clamp -128..127
  %1[0, 0:2, 0:4, 0] = store sum0
)");

  TileProgram program = layer.tiled({.tile_pixels = {2, 4}, .chunk_taps = {1, 3}, .chunk_blocks = 2});
  const auto fault = [&] { return error_of([&] { verify(layer.config, program); }); };
  program.ops.erase(program.ops.begin() + 3);
  EXPECT_THAT(fault(), testing::HasSubstr("sum0 is read before it is written"));
  ++std::get<Gemm>(program.ops[3]).requantize->first;
  EXPECT_THAT(fault(), testing::HasSubstr("outside its scales"));
}

// Breaks the program of the first text above, with two blocks of outputs.
class BrokenTiles : public testing::Test {
 protected:
  BrokenTiles() {
    layer_.make.conv(layer_.input({1, {4, 4}, 32}), 32, kPaddedRowOfThree, {0, 1});
    program_ = layer_.tiled({.tile_pixels = {2, 4},
                             .chunk_taps = {1, 3},
                             .chunk_blocks = 2,
                             .input_slots = 2,
                             .weight_slots = 2,
                             .sum_slots = 2});
  }

  template <typename Op>
  auto find(int skipped = 0) {
    return std::ranges::find_if(
        program_.ops, [&](const TileOp& op) { return std::holds_alternative<Op>(op) && skipped-- == 0; });
  }
  template <typename Op>
  Op& nth(int skipped = 0) {
    return std::get<Op>(*find<Op>(skipped));
  }

  void expect_fault(const std::string& message) const {
    EXPECT_THAT(error_of([&] { verify(layer_.config, program_); }), testing::HasSubstr(message));
  }

  OneLayer layer_{extended_config()};
  TileProgram program_;
};

TEST_F(BrokenTiles, AFaultQuotesItsOp) {
  program_.ops.erase(find<LoadInputs>());
  expect_fault(
      "internal error in the tile program: op 1, `sum0 @ ACC[0:8] = gemm in2[0:2, 0:4], w1[0, 1]`: in2 is "
      "read "
      "before it is written");
}

TEST_F(BrokenTiles, SumsThatWereNeverStarted) {
  nth<Gemm>().overwrite = false;
  expect_fault("sum0 is read before it is written");
}

TEST_F(BrokenTiles, SumsThatWereOnlyPartlyStarted) {
  std::swap(nth<Gemm>(0), nth<Gemm>(1));
  std::swap(nth<Gemm>(0).overwrite, nth<Gemm>(1).overwrite);
  expect_fault("sum0 is read before it is written");
}

TEST_F(BrokenTiles, ATileWrittenOverOneThatIsStillNeeded) {
  program_.tiles[nth<LoadParameters>().tile].base = 7;
  expect_fault("sum0 has been overwritten by p3");
}

TEST_F(BrokenTiles, ATilePastTheEndOfItsBuffer) {
  program_.tiles[nth<LoadInputs>().tile].base = 2040;
  expect_fault("INP holds only 2048 elements");
}

TEST_F(BrokenTiles, AGemmThatReadsPastItsInputs) {
  ++nth<Gemm>().columns.first_input;
  expect_fault("outside the 2x4 pixels of in2");
}

TEST_F(BrokenTiles, AGemmThatReadsPastItsWeights) {
  nth<Gemm>().columns.taps = {3, 4};
  expect_fault("the weights lack some of its taps");
}

TEST_F(BrokenTiles, AGemmWithAnotherTilesWeights) {
  nth<Gemm>(3).weights = nth<Gemm>(0).weights;
  expect_fault("holds another chunk");
}

TEST_F(BrokenTiles, OperandsOfTheWrongKind) {
  nth<Gemm>().inputs = nth<Gemm>().weights;
  expect_fault("w1 is the wrong kind of tile");
}

TEST_F(BrokenTiles, ATileThatDoesNotExist) {
  nth<Gemm>().inputs = 99;
  expect_fault("op 2: there is no tile 99");
}

TEST_F(BrokenTiles, ALoadOfOtherChannels) {
  nth<LoadInputs>().from.blocks = {1, 3};
  expect_fault("outside the tensor");
  nth<LoadInputs>().from.shape.channels = 48;
  expect_fault("the inputs and the weights are of different channels");
}

TEST_F(BrokenTiles, ALoadThatDoesNotFitItsTile) {
  ++nth<LoadInputs>().from.rows.count;
  expect_fault("the tile and the slice differ in shape");
}

// 4 rows of 3 + 4 + 3 taps, for 2 x 2 blocks.
TEST_F(BrokenTiles, AMissingGemm) {
  program_.ops.erase(find<Gemm>(1));
  expect_fault("it takes 148 GEMM steps, but the layer needs 160");
}

TEST_F(BrokenTiles, OperandRowsThatWereNotLoaded) {
  ++std::get<Alu::Rows>(nth<Alu>().operand).first;
  expect_fault("outside its parameters");
}

TEST_F(BrokenTiles, ALookupWithoutATable) {
  nth<Alu>() = {AluOp::kLookup, nth<Alu>().sums, nth<Alu>().pixels};
  expect_fault("no table has been loaded");
}

TEST_F(BrokenTiles, AnExtensionThatTheConfigLacks) {
  layer_.config.extensions.overwrite = false;
  expect_fault("lacks the overwrite extension");
  layer_.config.extensions = {.overwrite = true};
  expect_fault("lacks that operation");
}

TEST_F(BrokenTiles, OperandsThatAnOperationDoesNotTake) {
  nth<Alu>().operation = AluOp::kAdd;
  expect_fault("takes other operands");
  nth<Alu>() = {AluOp::kRequant, nth<Alu>().sums, nth<Alu>().pixels};
  expect_fault("takes other operands");
}

TEST_F(BrokenTiles, AMissingStore) {
  program_.ops.pop_back();
  expect_fault("it stores 24 of the output's 32 blocks");
}

TEST_F(BrokenTiles, AStoreOverAnother) {
  nth<Store>(2).to.rows.first = 1;
  expect_fault("has been stored before");
}

TEST_F(BrokenTiles, AStoreOutsideTheOutput) {
  nth<Store>(2).to.rows.first = 3;
  expect_fault("outside the tensor");
}

TEST_F(BrokenTiles, AStoreToOtherChannels) {
  std::swap(nth<Store>(0).to, nth<Store>(1).to);
  expect_fault("the sums are of other channels");
}

}  // namespace
}  // namespace vtakit::accel
