// The useful multiply-adds of layers whose taps can be counted by hand.
#include "report/array_use.h"

#include <algorithm>

#include "compiler/ops/builder.h"
#include "compiler/passes/passes.h"
#include "report/profile.h"
#include "tests/testing/fixtures.h"

namespace vtakit::explore {
namespace {

struct Product {
  std::string op;
  Shape weights;
  Attributes attributes;
};

struct Case {
  std::string name;
  Shape input;
  std::vector<Product> products;
  int64_t macs;
  int64_t useful_macs;
};

// From int8 to int8.
Graph chain_of(const Case& model) {
  Graph graph;
  Builder build(graph);
  const auto convert = [&](const char* op, ValueId value, double scale) {
    return build.add(op, {value, build.scalar(DType::kFloat32, scale), build.scalar(DType::kInt8, 0)});
  };
  ValueId value = graph.add_input("x", {DType::kInt8, model.input});
  for (const Product& product : model.products) {
    Tensor weights(DType::kInt8, product.weights);
    std::ranges::fill(weights.values<int8_t>(), 100);
    build.named(fmt::format("layer{}", graph.nodes.size()));
    const ValueId x = convert("DequantizeLinear", value, 0.1);
    const ValueId w = convert("DequantizeLinear", build.constant(weights), 0.01);
    value = convert("QuantizeLinear", build.add(product.op, {x, w}, product.attributes), 0.1);
  }
  graph.add_output("y", value);
  simplify(graph);
  return graph;
}

const std::vector<Case> kCases{
    // Along an axis, the centre tap reaches all 7 outputs, and each outer one reaches 1.
    {"Dilated",
     {1, 256, 7, 7},
     {{"Conv", {64, 256, 3, 3}, {{"dilations", Ints{6, 6}}, {"pads", Ints(4, 6)}}}},
     49 * 9 * 256 * 64,
     9 * 9 * 256 * 64},
    {"OnePixel", {1, 64, 1, 1}, {{"Conv", {64, 64, 5, 5}, {{"pads", Ints(4, 2)}}}}, 25 * 64 * 64, 64 * 64},
    // Only the first tap of the first output is on padding: 4 * 3 - 1.
    {"Strided",
     {1, 32, 8, 8},
     {{"Conv", {32, 32, 3, 3}, {{"strides", Ints{2, 2}}, {"pads", Ints(4, 1)}}}},
     16 * 9 * 32 * 32,
     11 * 11 * 32 * 32},
    {"Depthwise",
     {1, 32, 4, 4},
     {{"Conv", {32, 1, 3, 3}, {{"group", 32}, {"pads", Ints(4, 1)}}}},
     16 * 9 * 32,
     10 * 10 * 32},
    // Cropping leaves outputs 3 and 4 of 8, and two taps reach each.
    {"CroppedTransposed",
     {1, 32, 3, 3},
     {{"ConvTranspose", {32, 16, 4, 4}, {{"strides", Ints{2, 2}}, {"pads", Ints(4, 3)}}}},
     9 * 16 * 32 * 16,
     4 * 4 * 32 * 16},
    // The folded kernel is 8x8, and its added weights are not the model's.
    {"Folded",
     {1, 3, 33, 33},
     {{"Conv", {16, 3, 7, 7}, {{"strides", Ints{2, 2}}}}},
     14 * 14 * 49 * 3 * 16,
     14 * 14 * 49 * 3 * 16},
    {"ScaleFusedIntoTheLayerBefore",
     {1, 16, 8, 8},
     {{"Conv", {16, 16, 1, 1}, {}}, {"Conv", {16, 1, 1, 1}, {{"group", 16}}}},
     64 * 16 * 16 + 64 * 16,
     64 * 16 * 16},
    {"Dense", {5, 40}, {{"MatMul", {40, 24}, {}}}, 5 * 40 * 24, 5 * 40 * 24},
};

class ArrayUse : public testing::TestWithParam<Case> {};

TEST_P(ArrayUse, CountsTheProductsThatTheArrayDoesForTheModel) {
  for (const Config& config : {classic_config(), extended_config()}) {
    const placement::Placement placed = placement::place(chain_of(GetParam()), config);
    const Design design = design_of(placed, config);
    int64_t macs = 0;
    for (const placement::Row& row : placed.rows) macs += row.macs;
    EXPECT_EQ(macs, GetParam().macs);
    EXPECT_EQ(total_useful_macs(array_work(design)), GetParam().useful_macs);

    const std::vector<LayerProfile> layers = profile_layers(design);
    ASSERT_EQ(layers.size(), 1);
    EXPECT_DOUBLE_EQ(layers[0].array_use, GetParam().useful_macs / 256.0 / placed.program.launches[0].cycles);
    EXPECT_LT(layers[0].array_use, 1);
  }
}

INSTANTIATE_TEST_SUITE_P(, ArrayUse, testing::ValuesIn(kCases),
                         [](const auto& test) { return test.param.name; });

TEST(LayerArrayUse, CountsStepsThatRanDuringTheStoresOfTheLayerBefore) {
  const ArrayWork work{.useful_macs = 128 * 1000, .gemm_steps = 1000};
  EXPECT_DOUBLE_EQ(layer_array_use(classic_config(), work, 1, 2000), 0.25);
  EXPECT_DOUBLE_EQ(layer_array_use(classic_config(), work, 1, 100), 0.5);
}

TEST(LayerArrayUse, CountsEmptyBatchRowsAsIdle) {
  Config config = classic_config();
  config.log_batch = 2;
  const ArrayWork work{.useful_macs = 256 * 1000, .gemm_steps = 1000};
  EXPECT_DOUBLE_EQ(layer_array_use(config, work, 1, 1000), 0.25);
  EXPECT_DOUBLE_EQ(layer_array_use(config, work, 9, 1000), 1);
}

}  // namespace
}  // namespace vtakit::explore
