// What merges into one layer, what costs nothing, and how many launches are left.
#include "outcome.h"
#include "tests/testing/fixtures.h"

namespace vtakit::placement {
namespace {

using testing::ElementsAre;

ValueId convolved(Net& net, ValueId x, int64_t channels = 8) {
  return net.quantized(net.conv(x, channels, 3));
}
ValueId features(Net& net) { return convolved(net, net.input({1, 5, 4, 6})); }

ValueId batch_norm(Net& net, ValueId x) {
  return net.add("BatchNormalization", {x, net.reals({8}, -2, 2), net.reals({8}, -1, 1),
                                        net.reals({8}, -1, 1), net.reals({8}, 0.5, 2)});
}

TEST(Fusion, TakesInClampsSlopesAndRequantization) {
  Net net;
  const ValueId clipped = net.layer("Clip", {features(net), net.scalar(-4), net.scalar(3)});
  net.output(net.quantized(net.layer("LeakyRelu", {clipped}, {{"alpha", 0.3}}), 1.3));
  const Outcome outcome = run(net, classic_config());
  EXPECT_THAT(outcome.strategies(), ElementsAre("conv2d"));
  EXPECT_EQ(outcome.row("Clip1").fused_into, "Conv1");
  EXPECT_EQ(outcome.row("LeakyRelu1").fused_into, "Conv1");
  EXPECT_LE(outcome.worst_steps(), steps(3));
}

TEST(Fusion, KeepsTheRangeOfTheTensorThatItRemoves) {
  Net net;
  const ValueId x = net.input({1, 8, 4, 6});
  const ValueId saturated = net.quantized(net.conv(x, 8, 3), 0.2);
  net.output(net.layer("Add", {net.layer("Mul", {saturated, net.scalar(-2)}), x}));
  const Outcome outcome = run(net);
  EXPECT_THAT(outcome.strategies(), ElementsAre("conv2d"));
  EXPECT_LE(outcome.worst_steps(), steps(2));
}

TEST(Fusion, TakesInABatchNormAfterARoundingThatSaturates) {
  for (const Config& config : {classic_config(), extended_config()}) {
    Net net;
    net.output(net.quantized(batch_norm(net, net.quantized(net.conv(net.input({1, 5, 4, 6}), 8, 3), 0.3))));
    const Outcome outcome = run(net, config);
    EXPECT_THAT(outcome.strategies(), ElementsAre("conv2d"));
    EXPECT_LE(outcome.worst_steps(), steps(2));
  }
}

TEST(Fusion, TakesInUnquantizedFollowersExactly) {
  Net net;
  const ValueId x = net.input({1, 8, 4, 6});
  const ValueId scaled = net.add("Mul", {batch_norm(net, net.conv(x, 8, 3)), net.reals({8, 1, 1}, -1, 1)});
  net.output(net.layer("Relu", {net.add("Sub", {x, scaled})}));
  const Outcome outcome = run(net);
  EXPECT_THAT(outcome.strategies(), ElementsAre("conv2d"));
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

TEST(Fusion, AddsAResidualInTheLaterProducer) {
  for (const bool later_is_first : {false, true}) {
    Net net;
    const ValueId x = net.input({1, 5, 4, 6});
    const ValueId earlier = convolved(net, x);
    const ValueId later = convolved(net, x);
    net.output(net.layer(
        "Relu", {net.layer("Add", {later_is_first ? later : earlier, later_is_first ? earlier : later})}));
    const Outcome outcome = run(net);
    EXPECT_EQ(outcome.row("Add1").fused_into, "Conv2");
    EXPECT_EQ(outcome.row("Relu1").fused_into, "Conv2");
    EXPECT_LE(outcome.worst_steps(), steps(4));
  }
}

TEST(Fusion, AddsOperandsOfVeryDifferentScales) {
  for (const char* op : {"Add", "Sub"}) {
    Net net;
    const ValueId fine = net.input({1, 8, 4, 6}, -0.1, 0.1);
    const ValueId coarse = net.input({1, 8, 4, 6}, -100, 100);
    net.output(net.quantized(net.add(op, {fine, coarse}), 0.01));
    const Outcome outcome = run(net, classic_config());
    EXPECT_EQ(outcome.launches(), 1);
    EXPECT_LE(outcome.worst_steps(), steps(1));
  }
}

TEST(Fusion, SparesATensorThatOthersRead) {
  Net net;
  const ValueId x = features(net);
  net.output(x);
  net.output(net.layer("Relu", {x}));
  const Outcome outcome = run(net);
  EXPECT_THAT(outcome.strategies(), ElementsAre("conv2d", "elementwise"));
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

TEST(Fusion, QuantizesAheadOfAMaxPoolOrConcat) {
  Net net;
  const ValueId x = net.input({1, 5, 4, 6});
  const ValueId joined =
      net.add("Concat", {net.add("Relu", {net.conv(x, 8, 3)}), net.conv(x, 3, 1)}, {{"axis", 1}});
  net.output(net.layer("MaxPool", {joined}, {{"kernel_shape", Ints{2, 2}}}));
  const Outcome outcome = run(net);
  EXPECT_THAT(outcome.strategies(), ElementsAre("conv2d", "conv2d", "concat", "max_pool"));
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

using Function = ValueId (*)(Net&, ValueId);
const Function kTables[] = {
    [](Net& n, ValueId x) { return n.layer("Sigmoid", {x}); },
    [](Net& n, ValueId x) { return n.layer("HardSwish", {x}); },
    [](Net& n, ValueId x) { return n.layer("Mul", {x, n.layer("Sigmoid", {x})}); },
    [](Net& n, ValueId x) {
      return n.layer("Relu", {n.layer("Sub", {n.layer("Tanh", {x}), n.scalar(-0.5)})});
    },
    [](Net& n, ValueId x) {
      const ValueId gate = n.add("Add", {n.add("Erf", {n.add("Div", {x, n.scalar(1.41421)})}), n.scalar(1)});
      return n.layer("Mul", {n.add("Mul", {x, gate}), n.scalar(0.5)});
    },
    [](Net& n, ValueId x) {
      const ValueId gate = n.layer("Clip", {n.layer("Add", {x, n.scalar(3)}), n.scalar(0), n.scalar(6)});
      return n.layer("Div", {n.layer("Mul", {x, gate}), n.scalar(6)});
    },
};

TEST(Tables, GiveTheInterpretersBytes) {
  for (const Function function : kTables) {
    Net net(1, DType::kUint8);
    net.output(function(net, net.input({8, 200}, -6, 5)));
    const Outcome outcome = run(net);
    EXPECT_THAT(outcome.strategies(), ElementsAre("elementwise"));
    EXPECT_EQ(outcome.worst_steps(), 0);
  }
}

TEST(Tables, JoinTheLayerBeforeThemOrElseSplitTheLaunch) {
  for (const Function function : kTables) {
    Net net;
    net.output(convolved(net, function(net, features(net))));
    const Outcome extended = run(net, extended_config());
    EXPECT_THAT(extended.strategies(), ElementsAre("conv2d", "conv2d"));
    EXPECT_EQ(extended.launches(), 1);
    EXPECT_LE(extended.worst_steps(), steps(4));
    const Outcome classic = run(net, classic_config());
    // The last function is also a sum, a clamp and a gate, which need no table.
    EXPECT_EQ(classic.launches(), function == *std::rbegin(kTables) ? 1 : 2);
    EXPECT_LE(classic.worst_steps(), steps(4));
  }
}

TEST(Launches, MultiplyAFlattenedImageWhereItLies) {
  for (const Ints& order : {Ints{0, 1, 2, 3}, Ints{0, 2, 3, 1}, Ints{0, 3, 1, 2}}) {
    Net net;
    const ValueId x = convolved(net, net.input({2, 5, 4, 6}));
    const ValueId flat =
        net.quantized_like(net.add("Flatten", {net.add("Transpose", {x}, {{"perm", order}})}), x);
    net.output(x);
    net.output(net.quantized(net.dense(flat, 10)));
    const Outcome outcome = run(net);
    EXPECT_THAT(outcome.strategies(), ElementsAre("conv2d", "dense"));
    EXPECT_EQ(outcome.launches(), 1);
    EXPECT_LE(outcome.worst_steps(), steps(1));
  }
}

TEST(Launches, TakePixelsAsTokens) {
  Net net;
  const ValueId x = features(net);
  const ValueId tokens =
      net.add("Transpose", {net.add("Reshape", {x, net.ints({1, 8, 24})})}, {{"perm", Ints{0, 2, 1}}});
  const ValueId mixed = net.layer("Add", {net.quantized(net.dense(tokens, 8)), tokens});
  net.output(x);
  net.output(net.layer("ReduceMean", {mixed, net.ints({1})}));
  const Outcome outcome = run(net);
  EXPECT_EQ(outcome.launches(), 1);
  EXPECT_LE(outcome.worst_steps(), steps(2));
}

TEST(Launches, GoThroughTheHostForALayoutThatTheDeviceLacks) {
  Net net;
  const ValueId x = features(net);
  net.output(x);
  net.output(convolved(net, net.add("Transpose", {x}, {{"perm", Ints{0, 2, 1, 3}}})));
  const ValueId scrambled = net.add("Reshape", {x, net.ints({1, 3, 16, 4})});
  net.output(convolved(net, net.add("Transpose", {scrambled}, {{"perm", Ints{0, 3, 2, 1}}})));
  const Outcome outcome = run(net);
  EXPECT_EQ(outcome.launches(), 2);
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

TEST(Launches, AreSharedByBranchesAndPassPackedTensorsOn) {
  Net net;
  const ValueId x = features(net);
  const ValueId left = convolved(net, net.layer("Softmax", {convolved(net, x)}));
  const ValueId right = convolved(net, net.layer("Softmax", {convolved(net, x)}));
  net.output(net.layer("Concat", {left, right, x}, {{"axis", 1}}));
  const Outcome outcome = run(net);
  EXPECT_EQ(outcome.launches(), 2);
  EXPECT_THAT(outcome.placement.rows,
              testing::Not(testing::Contains(testing::Field(&Row::name, "Conv1/unpack"))));
  EXPECT_LE(outcome.worst_steps(), steps(4));
}

TEST(Launches, AreNotSpentOnElementWiseWorkBetweenHostNodes) {
  Net net;
  const ValueId shares = net.layer("Softmax", {features(net)});
  net.output(net.layer("Tanh", {net.layer("Add", {shares, net.scalar(-0.5)})}));
  const Outcome outcome = run(net);
  EXPECT_EQ(outcome.launches(), 1);
  EXPECT_THAT(outcome.row("Tanh1").reason, testing::HasSubstr("less work than packing"));
  std::vector<std::string> names;
  for (const Row& row : outcome.placement.rows) names.push_back(row.name);
  EXPECT_THAT(names, ElementsAre("QuantizeLinear1", "Conv1/pack", "Conv1", "Conv1/unpack", "Softmax1", "Add1",
                                 "Tanh1"));
  EXPECT_EQ(run(net, extended_config(), {.pins = {{"Tanh1", "vta"}}}).launches(), 2);
}

TEST(Launches, HoldOneLayerEachWhereSamplesInterleaveDifferently) {
  Net net;
  const ValueId x = features(net);
  net.output(net.layer("Add", {convolved(net, x), x}));
  Config config = extended_config();
  config.log_batch = 1;
  config.log_block_in = 3;
  const Outcome outcome = run(net, config);
  EXPECT_EQ(outcome.launches(), 2);
  EXPECT_THAT(outcome.row("Conv2").reason, testing::HasSubstr("the host must repack"));
  EXPECT_TRUE(std::ranges::equal(outcome.outputs[0].bytes(), run(net).outputs[0].bytes()));
}

TEST(Launches, ComputeAttention) {
  Net net;
  const ValueId x = net.input({1, 10, 24});
  const auto heads = [&](const Ints& order) {
    const ValueId split = net.add("Reshape", {net.quantized(net.dense(x, 24)), net.ints({1, 10, 2, 12})});
    return net.add("Transpose", {split}, {{"perm", order}});
  };
  const ValueId scores = net.add("MatMul", {heads({0, 2, 1, 3}), heads({0, 2, 3, 1})});
  const ValueId scaled = net.layer("Div", {scores, net.scalar(20)});
  net.output(scaled);
  net.output(net.layer("MatMul", {net.layer("Softmax", {scaled}), heads({0, 2, 1, 3})}));
  const Outcome outcome = run(net);
  EXPECT_EQ(outcome.launches(), 3);
  EXPECT_EQ(outcome.row("MatMul3").strategy, "matmul");
  EXPECT_EQ(outcome.row("MatMul5").strategy, "matmul");
  EXPECT_LE(outcome.worst_steps(), steps(3));
}

}  // namespace
}  // namespace vtakit::placement
