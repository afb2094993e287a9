// Models and configs that other accelerator kits got wrong.
#include "outcome.h"
#include "tests/testing/fixtures.h"

namespace vtakit::placement {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Config with_blocks(int log_block, int log_batch = 0) {
  Config config = classic_config();
  config.log_block_in = config.log_block_out = log_block;
  config.log_batch = log_batch;
  return config;
}

bool same_bytes(const Outcome& a, const Outcome& b) {
  return std::ranges::equal(
      a.outputs, b.outputs, std::ranges::equal, [](const Tensor& t) { return t.bytes(); },
      [](const Tensor& t) { return t.bytes(); });
}

Net residual_block(int64_t images) {
  Net net;
  const ValueId x = net.layer("Relu", {net.conv(net.input({images, 3, 6, 6}), 20, 3)});
  const ValueId y = net.layer("Add", {net.quantized(net.conv(x, 20, 3, {{"group", 20}})), x});
  const ValueId mean = net.add("Flatten", {net.layer("GlobalAveragePool", {y})});
  for (const ValueId output : {x, y, net.quantized(net.dense(mean, 10))}) net.output(output);
  return net;
}

TEST(Pitfalls, NoSpanNeedsMarking) {
  const auto make = [](bool with_identity) {
    Net net;
    ValueId x = net.layer("LeakyRelu", {net.conv(net.input({1, 4, 6, 6}), 8, 3)});
    net.output(x);
    if (with_identity) x = net.add("Identity", {x});
    net.output(net.quantized(net.conv(net.layer("Softmax", {net.quantized(net.conv(x, 8, 3))}), 4, 1)));
    return run(net);
  };
  const Outcome plain = make(false);
  EXPECT_THAT(plain.strategies(), ElementsAre("conv2d", "conv2d", "conv2d"));
  EXPECT_EQ(plain.launches(), 2);
  EXPECT_LE(plain.worst_steps(), steps(4));
  EXPECT_EQ(make(true).placement.program.image, plain.placement.program.image);
}

TEST(Pitfalls, AUNetIsOneLaunch) {
  Net net;
  const ValueId skip = net.quantized(net.conv(net.input({1, 3, 32, 32}), 16, 3));
  ValueId x = net.quantized_like(
      net.add("MaxPool", {skip}, {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}}), skip);
  x = net.add("Resize", {net.quantized(net.conv(x, 24, 3)), kNoValue, net.floats({1, 1, 2, 2})});
  net.output(net.quantized(net.conv(net.layer("Concat", {x, skip}, {{"axis", 1}}), 2, 1)));
  const Outcome outcome = run(net, classic_config());
  EXPECT_THAT(outcome.strategies(),
              ElementsAre("conv2d", "max_pool", "conv2d", "upsample", "concat", "conv2d"));
  EXPECT_EQ(outcome.launches(), 1);
  EXPECT_LE(outcome.worst_steps(), steps(2));
}

TEST(Pitfalls, DepthwiseConvolutionsAreOffloaded) {
  for (const Shape& shape : {Shape{1, 24, 7, 7}, Shape{1, 32, 112, 112}}) {
    Net net;
    const ValueId x = net.input(shape);
    for (const int64_t stride : {1, 2}) {
      net.output(
          net.quantized(net.conv(x, shape[1], 3, {{"group", shape[1]}, {"strides", Ints{stride, stride}}})));
    }
    const Outcome outcome = run(net, classic_config());
    EXPECT_THAT(outcome.strategies(), ElementsAre("depthwise", "depthwise"));
    EXPECT_LE(outcome.worst_steps(), steps(1));
  }
}

TEST(Pitfalls, TheFirstConvolutionIsFoldedAndPadsWithTheZeroPoint) {
  Net net(1, DType::kUint8);
  const ValueId x = net.quantized(net.real_input({1, 3, 24, 24}, -2, 2.6), 0.0186, 114);
  net.output(net.quantized(net.conv(x, 64, 7, {{"strides", Ints{2, 2}}})));
  for (const Config& config : {classic_config(), extended_config()}) {
    const Outcome outcome = run(net, config);
    EXPECT_EQ(outcome.row("Conv1").macs, 12 * 12 * 64 * 3 * 7 * 7);
    const accel::DeviceTensor& packed = outcome.placement.program.launches.at(0).inputs.at(0);
    EXPECT_LT(packed.rows * packed.row_bytes, 24 * 24 * 16);
    EXPECT_LE(outcome.worst_steps(), steps(1));
  }
}

TEST(Pitfalls, WeightsMayHaveZeroPoints) {
  for (const WeightStyle& style :
       {WeightStyle{DType::kUint8, false, {3}}, WeightStyle{DType::kUint8, false, {128}},
        WeightStyle{DType::kUint8, true, {3, 128}}}) {
    Net net(1, DType::kUint8);
    net.output(net.quantized(net.conv(net.input({1, 20, 5, 5}, -1, 2), 12, 3, {}, style)));
    const Outcome outcome = run(net, classic_config());
    EXPECT_EQ(outcome.row("Conv1").device, DeviceKind::kVta);
    EXPECT_LE(outcome.worst_steps(), steps(1));
  }
}

TEST(Pitfalls, TheReportSaysWhatRanWhere) {
  Net net;
  const ValueId x = net.input({1, 12, 9, 9}, -3, -1);
  const ValueId pooled = net.quantized_like(
      net.add("MaxPool", {x},
              {{"kernel_shape", Ints{3, 3}}, {"strides", Ints{2, 2}}, {"pads", Ints{1, 1, 1, 1}}}),
      x);
  const ValueId mean = net.add("Flatten", {net.layer("GlobalAveragePool", {pooled})});
  const ValueId scores = net.layer("Gemm", {mean, net.weights({5, 12}, 0)}, {{"transB", 1}});
  for (const ValueId output : {pooled, scores, net.add("Softmax", {scores})}) net.output(output);
  const Outcome outcome = run(net, classic_config());
  EXPECT_THAT(outcome.steps_apart, ElementsAre(0, testing::Le(steps(2)), 0));
  EXPECT_EQ(outcome.row("MaxPool1").strategy, "max_pool");
  EXPECT_EQ(outcome.row("GlobalAveragePool1").strategy, "average_pool");
  EXPECT_EQ(outcome.row("Gemm1").strategy, "dense");
  EXPECT_GT(outcome.row("Gemm1").cycles, 0);
  EXPECT_EQ(outcome.row("Softmax1").reason, "the config lacks the reduce extension");
}

TEST(Pitfalls, ScalesNeedNotBePowersOfTwo) {
  Net net;
  const ValueId x = net.conv(net.input({1, 16, 6, 6}), 24, 3);
  const ValueId normalised = net.add(
      "BatchNormalization",
      {x, net.reals({24}, 0.5, 2), net.reals({24}, -1, 1), net.reals({24}, -1, 1), net.reals({24}, 0.5, 2)});
  net.output(net.layer("Relu", {normalised}));
  const Outcome outcome = run(net, classic_config());
  EXPECT_THAT(outcome.strategies(), ElementsAre("conv2d"));
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

TEST(Pitfalls, DenseLayersTakeThePackedPath) {
  Net net;
  net.output(net.quantized(net.dense(net.input({5, 17}), 33)));
  const Outcome outcome = run(net, classic_config());
  EXPECT_EQ(outcome.row("MatMul1").strategy, "dense");
  EXPECT_EQ(outcome.row("MatMul1").macs, 5 * 17 * 33);
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

TEST(Pitfalls, AChannelsLastExportNeedsNoTranspose) {
  Net net;
  ValueId x = net.input({1, 6, 5, 16});
  for (int block = 0; block < 2; ++block) {
    const ValueId y = net.conv(net.add("Transpose", {x}, {{"perm", Ints{0, 3, 1, 2}}}), 16, 3);
    const ValueId biased =
        net.add("Add", {net.add("Transpose", {y}, {{"perm", Ints{0, 2, 3, 1}}}), net.reals({16}, -1, 1)});
    x = net.layer("Add", {net.layer("Relu", {biased}), x});
  }
  net.output(x);
  net.output("Identity:0", net.add("Sigmoid", {x}));
  const Outcome outcome = run(net);
  EXPECT_THAT(outcome.strategies(), ElementsAre("conv2d", "conv2d"));
  EXPECT_EQ(outcome.launches(), 1);
  EXPECT_THAT(outcome.placement.graph.nodes,
              testing::Each(testing::Field(&Node::op, testing::Ne("Transpose"))));
  EXPECT_EQ(outcome.placement.graph.output_names[1], "Identity:0");
  EXPECT_LE(outcome.worst_steps(), steps(3));
}

TEST(Pitfalls, AFloatModelStaysOnTheCpuAndSaysWhy) {
  Net net;
  net.output(net.add("Conv", {net.real_input({1, 3, 4, 4}), net.reals({4, 3, 3, 3}, -1, 1)}));
  const Outcome outcome = run(net);
  EXPECT_EQ(outcome.launches(), 0);
  EXPECT_TRUE(outcome.placement.verify_section().empty());
  EXPECT_THAT(outcome.row("Conv1").reason, HasSubstr("not quantised to 8 bits"));
  EXPECT_EQ(outcome.row("Conv1").macs, 2 * 2 * 4 * 27);
}

TEST(Pitfalls, BlocksAndBatchesDoNotChangeTheBytes) {
  for (const int64_t images : {1, 3, 5}) {
    const Net net = residual_block(images);
    const Outcome expected = run(net, classic_config());
    EXPECT_LE(expected.worst_steps(), steps(2));
    for (const Config& config : {with_blocks(3), with_blocks(5), with_blocks(6), with_blocks(4, 2)}) {
      const Outcome outcome = run(net, config);
      EXPECT_EQ(outcome.strategies(), expected.strategies()) << summarize(config);
      EXPECT_TRUE(same_bytes(outcome, expected)) << summarize(config);
    }
  }
}

TEST(Pitfalls, WeightsAreAlignedAtBlock128) {
  Net net;
  net.output(net.layer("Relu", {net.input({1, 100})}));
  net.output(net.quantized(net.dense(net.input({1, 256}), 256)));
  const Outcome outcome = run(net, with_blocks(7), {.pins = {{"Relu1", "vta"}}});
  EXPECT_THAT(outcome.strategies(), ElementsAre("elementwise", "dense"));
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

TEST(Pitfalls, ADoubledBufferOverflowsNoField) {
  Net net;
  net.output(
      net.quantized(net.conv(net.layer("Relu", {net.conv(net.input({1, 32, 14, 14}), 48, 3)}), 16, 1)));
  const Outcome expected = run(net, classic_config());
  for (int Config::* size : {&Config::log_uop_buff_size, &Config::log_inp_buff_size,
                             &Config::log_wgt_buff_size, &Config::log_acc_buff_size}) {
    Config config = classic_config();
    ++(config.*size);
    Outcome doubled{simplify_and_place(net, config)};
    doubled.outputs = execute(doubled.placement, config, net.inputs());
    EXPECT_TRUE(same_bytes(doubled, expected));
  }
}

}  // namespace
}  // namespace vtakit::placement
