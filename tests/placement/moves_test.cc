// Data that is sliced, joined or rearranged between two layers stays on the device.
#include "compiler/vta/ir/print.h"
#include "compiler/vta/ir/verify.h"
#include "outcome.h"
#include "tests/testing/fixtures.h"

namespace vtakit::placement {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A layer that changes nothing, so that what follows can be held to the interpreter exactly.
ValueId passed_on(Net& net, ValueId x) {
  return net.quantized_like(net.add("MaxPool", {x}, {{"kernel_shape", Ints(net.shape(x).size() - 2, 1)}}), x);
}

ValueId on_device(Net& net, const Shape& shape) {
  return passed_on(net, net.quantized(net.real_input(shape), 1.0 / 128, 3));
}

ValueId sliced(Net& net, ValueId x, int64_t axis, int64_t start, int64_t end, int64_t step = 1) {
  return net.add("Slice", {x, net.ints({start}), net.ints({end}), net.ints({axis}), net.ints({step})});
}

ValueId reshaped(Net& net, ValueId x, const Shape& shape, const Ints& order) {
  return net.add("Transpose", {net.add("Reshape", {x, net.ints(shape)})}, {{"perm", order}});
}

ValueId padded(Net& net, ValueId x, int64_t border, const char* mode) {
  return net.add("Pad", {x, net.ints({0, 0, border, border, 0, 0, border, border})}, {{"mode", mode}});
}

struct Movement {
  const char* name;
  Shape input;
  int copies;  // with blocks of 16
  ValueId (*make)(Net&, ValueId x);
};

const Movement kMovements[] = {
    {"ChannelsFromABlockOn", {2, 40, 3, 5}, 0, [](Net& n, ValueId x) { return sliced(n, x, 1, 16, 37); }},
    {"ChannelsOffABlock", {2, 40, 3, 5}, 1, [](Net& n, ValueId x) { return sliced(n, x, 1, 19, 37); }},
    {"EveryOtherPixel",
     {1, 5, 8, 9},
     0,
     [](Net& n, ValueId x) { return sliced(n, sliced(n, x, 2, 1, 8, 2), 3, -7, 100, 3); }},
    {"RowsBackwards", {1, 5, 3, 4}, 3, [](Net& n, ValueId x) { return sliced(n, x, 2, -1, -9, -1); }},
    {"GatherThatChangesNothing",
     {1, 3, 1, 1},
     0,
     [](Net& n, ValueId x) {
       const ValueId indices = n.add("Reshape", {n.ints({0, 1, -1}), n.ints({1, 3, 1, 1})});
       return n.add("Gather", {n.add("Reshape", {x, n.ints({-1})}), indices});
     }},
    {"GatherOfChannels",
     {1, 20, 3, 3},
     1,
     [](Net& n, ValueId x) { return n.add("Gather", {x, n.ints({19, 2, 2, 7})}, {{"axis", 1}}); }},
    {"Expand",
     {1, 20, 1, 1},
     0,
     [](Net& n, ValueId x) { return n.add("Expand", {x, n.ints({2, 1, 3, 4})}); }},
    {"Tile", {1, 20, 3, 3}, 1, [](Net& n, ValueId x) { return n.add("Tile", {x, n.ints({1, 1, 1, 2})}); }},
    {"ReflectedBorder", {2, 5, 6, 7}, 4, [](Net& n, ValueId x) { return padded(n, x, 1, "reflect"); }},
    {"RepeatedBorder", {1, 5, 6, 7}, 4, [](Net& n, ValueId x) { return padded(n, x, 3, "edge"); }},
    {"WrappedBorder", {1, 5, 6, 7}, 4, [](Net& n, ValueId x) { return padded(n, x, 2, "wrap"); }},
    {"HeightForWidth",
     {1, 5, 3, 4},
     0,
     [](Net& n, ValueId x) { return reshaped(n, x, {1, 5, 3, 4}, {0, 1, 3, 2}); }},
    {"AnotherImageSize",
     {1, 5, 4, 6},
     0,
     [](Net& n, ValueId x) { return n.add("Reshape", {x, n.ints({1, 5, 8, 3})}); }},
    {"HeadsSplit",
     {1, 96, 7},
     0,
     [](Net& n, ValueId x) { return n.add("Reshape", {x, n.ints({3, 32, 7})}); }},
    {"OddHeadsSplit",
     {1, 36, 7},
     3,
     [](Net& n, ValueId x) { return n.add("Reshape", {x, n.ints({3, 12, 7})}); }},
    {"HeadsJoined",
     {3, 32, 7},
     0,
     [](Net& n, ValueId x) { return n.add("Reshape", {x, n.ints({1, 96, 7})}); }},
    {"OddHeadsJoined",
     {3, 12, 7},
     1,
     [](Net& n, ValueId x) { return n.add("Reshape", {x, n.ints({1, 36, 7})}); }},
    {"ChannelShuffle",
     {1, 24, 3, 3},
     1,
     [](Net& n, ValueId x) {
       return n.add("Reshape", {reshaped(n, x, {1, 3, 8, 9}, {0, 2, 1, 3}), n.ints({1, 24, 3, 3})});
     }},
    {"DepthToSpace",
     {1, 12, 3, 5},
     4,
     [](Net& n, ValueId x) { return n.add("DepthToSpace", {x}, {{"blocksize", 2}, {"mode", "CRD"}}); }},
    {"SpaceToDepth",
     {2, 5, 6, 9},
     1,
     [](Net& n, ValueId x) { return n.add("SpaceToDepth", {x}, {{"blocksize", 3}}); }},
    {"ConcatOfChannels",
     {1, 16, 3, 5},
     0,
     [](Net& n, ValueId x) { return n.add("Concat", {x, on_device(n, {1, 7, 3, 5})}, {{"axis", 1}}); }},
    {"ConcatOfRows",
     {2, 7, 3, 5},
     0,
     [](Net& n, ValueId x) { return n.add("Concat", {x, on_device(n, {2, 7, 2, 5})}, {{"axis", 2}}); }},
    {"ConcatWithAConstantToken",
     {1, 20, 2, 3},
     1,
     [](Net& n, ValueId x) {
       const ValueId tokens = n.add("Reshape", {x, n.ints({1, 20, 6})});
       return n.add("Concat", {n.reals({1, 20, 1}, -1, 1), tokens}, {{"axis", 2}});
     }},
    {"SplitAndJoinedAgain",
     {1, 32, 4, 5},
     0,
     [](Net& n, ValueId x) {
       const std::vector<ValueId> halves = n.split(x, 1, {16, 16});
       const ValueId third = passed_on(n, n.quantized_like(halves[1], x));
       return n.add("Concat", {halves[0], halves[1], third}, {{"axis", 1}});
     }},
};

class BetweenTwoLayers : public testing::TestWithParam<Movement> {};

TEST_P(BetweenTwoLayers, DataMovesExactlyWithinOneLaunch) {
  for (const DType type : {DType::kUint8, DType::kInt16}) {
    Net net(1, type);
    const ValueId x = on_device(net, GetParam().input);
    net.output(passed_on(net, net.quantized_like(GetParam().make(net, x), x)));
    for (const Config& config : {classic_config(), modern_config()}) {
      const Outcome outcome = run(net, config);
      SCOPED_TRACE(to_string(outcome.placement.network));
      EXPECT_EQ(outcome.launches(), 1);
      EXPECT_EQ(std::ssize(outcome.strategies()) - std::ranges::count(outcome.strategies(), "max_pool"),
                GetParam().copies);
      EXPECT_EQ(outcome.worst_steps(), 0);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Moves, BetweenTwoLayers, testing::ValuesIn(kMovements),
                         [](const auto& test) { return test.param.name; });

TEST(Moves, AConvolutionPicksItsOwnChannels) {
  Net net;
  const ValueId odd = sliced(net, on_device(net, {1, 24, 5, 5}), 1, 1, 24, 2);
  net.output(net.quantized(net.conv(odd, 8, 1, {}, {.zero_points = {-5, 9}})));
  const Outcome outcome = run(net);
  EXPECT_THAT(outcome.strategies(), ElementsAre("max_pool", "conv2d"));
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

TEST(Moves, LayersThatCareForChannelsFollowADepthToSpace) {
  Net net;
  const ValueId x = net.add("DepthToSpace", {on_device(net, {1, 20, 3, 4})}, {{"blocksize", 2}});
  net.output(net.layer("Mul", {x, net.reals({5, 1, 1}, -1, 1)}));
  net.output(net.quantized(net.add("Resize", {x, kNoValue, net.floats({1, 1, 2, 2})})));
  net.output(net.layer("Concat", {x, x}, {{"axis", 1}}));
  const Outcome outcome = run(net);
  for (const char* node : {"Mul1", "Resize1", "Concat1"})
    EXPECT_TRUE(outcome.row(node).is_accelerated()) << node;
  EXPECT_EQ(outcome.launches(), 1);
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

TEST(Moves, WhatOnlyTheHostReadsIsMovedByTheHost) {
  Net net;
  const ValueId x = on_device(net, {1, 12, 3, 3});
  const ValueId joined = net.layer("Concat", {x, on_device(net, {1, 12, 1, 3})}, {{"axis", 2}});
  net.output(net.add("DepthToSpace", {joined}, {{"blocksize", 2}}));
  const Outcome outcome = run(net);
  EXPECT_THAT(outcome.strategies(), ElementsAre("max_pool", "max_pool"));
  EXPECT_EQ(outcome.row("Concat1").device, DeviceKind::kCpu);
  EXPECT_EQ(outcome.worst_steps(), 0);
}

TEST(Moves, JoinedPixelsAreRoundedByTheirProducers) {
  Net net;
  const ValueId joined =
      net.layer("Concat", {on_device(net, {1, 6, 3, 3}), on_device(net, {1, 6, 3, 2})}, {{"axis", 3}});
  net.output(passed_on(net, joined));
  const Outcome outcome = run(net);
  EXPECT_THAT(outcome.strategies(), ElementsAre("max_pool", "max_pool", "max_pool"));
  EXPECT_EQ(outcome.launches(), 1);
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

TEST(Moves, AFactorAheadOfAProductOnlyChangesTheScale) {
  Net net;
  const ValueId x = net.quantized(net.dense(net.input({5, 16}), 16));
  net.output(x);
  net.output(net.quantized(net.dense(net.add("Div", {x, net.scalar(8)}), 7)));
  net.output(net.quantized(net.dense(net.add("Mul", {net.scalar(0.3), net.input({3, 9})}), 7)));
  const Outcome outcome = run(net);
  EXPECT_THAT(outcome.strategies(), ElementsAre("dense", "dense", "dense"));
  EXPECT_EQ(outcome.launches(), 1);
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

TEST(Moves, AConstantTensorLiesInTheModule) {
  Net net;
  net.output(net.layer("Add", {net.input({1, 5, 9}), net.weights({5, 9}, 0, {.per_channel = false})}));
  Config config = modern_config();
  config.log_batch = 1;
  const Outcome outcome = run(net, config);
  EXPECT_EQ(outcome.placement.program.launches.at(0).inputs.size(), 1);
  EXPECT_THAT(to_string(outcome.placement.network), HasSubstr("= constant"));
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

TEST(Moves, APinnedConcatKeepsItsLayer) {
  Net net;
  const ValueId x = on_device(net, {1, 16, 3, 3});
  const ValueId joined = net.add("Concat", {x, on_device(net, {1, 16, 3, 3})}, {{"axis", 1}});
  net.output(passed_on(net, net.quantized_like(joined, x)));
  EXPECT_EQ(run(net, modern_config(), {.pins = {{"Concat1", "concat"}}}).row("Concat1").strategy, "concat");
}

TEST(Moves, InterleavingLetsUnequalBlocksShareALaunch) {
  Net net;
  net.output(passed_on(net, passed_on(net, on_device(net, {1, 40, 3, 3}))));
  for (const int log_block_out : {3, 5}) {
    Config config = modern_config();
    config.log_batch = 1;
    config.log_block_out = log_block_out;
    const Outcome shared = run(net, config);
    EXPECT_EQ(shared.launches(), 1);
    EXPECT_EQ(shared.worst_steps(), 0);
    config.extensions.interleave = false;
    EXPECT_EQ(run(net, config).launches(), 3);
  }
}

TEST(Moves, TheVerifierHoldsAPartToItsWhole) {
  Net net;
  const ValueId x = on_device(net, {1, 32, 2, 3});
  net.output(passed_on(net, net.quantized_like(sliced(net, x, 1, 16, 32), x)));
  accel::Network network = simplify_and_place(net, modern_config()).network;
  EXPECT_THAT(to_string(network),
              HasSubstr("i8[1x2x3x16] = part of %1 from (0, 16), row step (3, 0), column step (1, 0)\n"));
  network.activations[network.segments[0].layers[1].inputs[0].id].part->first.channels = 17;
  EXPECT_THAT(error_of([&] { verify(network); }), HasSubstr("reaches outside %1"));
}

}  // namespace
}  // namespace vtakit::placement
