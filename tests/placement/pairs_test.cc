// Layers that read two activations: gates, broadcast sums and attention.
#include "outcome.h"
#include "tests/testing/fixtures.h"

namespace vtakit::placement {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::array kBothWidths{DType::kInt8, DType::kUint16};

double allowed_steps(DType type) { return steps(is_16_bit(type) ? 9 : 1); }

// The interpreter goes on from an output, so the next layer is judged alone.
ValueId shown(Net& net, ValueId id) {
  net.output(id);
  return id;
}

Config with_shape(int log_batch, int log_block_in, int log_block_out) {
  Config config = modern_config();
  config.log_batch = log_batch;
  config.log_block_in = log_block_in;
  config.log_block_out = log_block_out;
  return config;
}

TEST(Broadcasting, ReachesEveryAxisOfASumOrAProductInOneLaunch) {
  const Shape whole{2, 20, 3, 5};
  for (const Shape& other : {whole, {2, 20, 1, 1}, {20, 1, 1}, {2, 1, 3, 5}, {1, 20, 3, 1}, {5}, Shape{1}}) {
    for (const char* op : {"Mul", "Add", "Sub"}) {
      for (const DType type : kBothWidths) {
        SCOPED_TRACE(fmt::format("{} with {} in {}", op, format_shape(other), name_of(type)));
        Net net(1, type);
        const ValueId x = shown(net, net.quantized(net.conv(net.input({2, 4, 3, 5}), 20, 1)));
        net.output(net.layer(op, {net.input(other, -0.5, 2), x}));
        for (const Config& config : {classic_config(), modern_config()}) {
          const Outcome outcome = run(net, config);
          EXPECT_TRUE(outcome.row(op + std::string("1")).is_accelerated());
          EXPECT_EQ(outcome.launches(), 1);
          EXPECT_LE(outcome.worst_steps(), allowed_steps(type));
        }
      }
    }
  }
}

TEST(Broadcasting, OfBothSidesGivesAnOuterProduct) {
  Net net;
  net.output(net.layer("Mul", {net.input({1, 20, 4, 1}), net.input({1, 20, 1, 6})}));
  const Outcome outcome = run(net, modern_config());
  EXPECT_TRUE(outcome.row("Mul1").is_accelerated());
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

TEST(Gates, SqueezeAndExcitationStaysOnTheDevice) {
  Net net;
  const ValueId x = shown(net, net.quantized(net.conv(net.input({1, 8, 14, 14}), 48, 1)));
  const ValueId squeezed = shown(net, net.layer("GlobalAveragePool", {x}));
  const ValueId gate = shown(net, net.layer("HardSigmoid", {net.quantized(net.conv(squeezed, 48, 1))}));
  net.output(net.layer("Mul", {x, gate}));
  const Outcome outcome = run(net, modern_config());
  EXPECT_EQ(outcome.launches(), 1);
  EXPECT_LE(outcome.steps_apart.back(), steps(1));
  // The gate passes through the array once, not once for each pixel.
  EXPECT_LT(outcome.row("Mul1").cycles, 14 * 14 * 3 * 6);
}

TEST(Gates, AGatedMlpMultipliesInItsLaterProjection) {
  Net net;
  const ValueId x = net.input({9, 24});
  const ValueId gate = shown(net, net.layer("Tanh", {net.quantized(net.dense(x, 40))}));
  net.output(net.layer("Mul", {gate, net.quantized(net.dense(x, 40))}));
  const Outcome outcome = run(net, modern_config());
  EXPECT_THAT(outcome.strategies(), ElementsAre("dense", "dense"));
  EXPECT_EQ(outcome.row("Mul1").fused_into, "MatMul2");
  EXPECT_LE(outcome.steps_apart.back(), steps(2));
}

TEST(Gates, APositionEmbeddingLiesInTheModule) {
  Net net;
  const ValueId tokens = shown(net, net.quantized(net.dense(net.input({2, 7, 8}), 24)));
  net.output(net.layer("Add", {tokens, net.weights({1, 7, 24}, 0, {.per_channel = false})}));
  const Outcome outcome = run(net, modern_config());
  EXPECT_EQ(outcome.placement.program.launches.at(0).inputs.size(), 1);
  EXPECT_TRUE(outcome.row("Add1").is_accelerated());
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

// Heads of `size` channels, with every zero point away from zero.
Net attention(DType type, int64_t size) {
  Net net(1, type);
  const ValueId x = net.input({1, 21, 16}, -0.3, 1);
  const auto heads = [&](const Ints& order) {
    const ValueId projected = shown(net, net.quantized(net.dense(x, 3 * size)));
    return net.add("Transpose", {net.add("Reshape", {projected, net.ints({1, 21, 3, size})})},
                   {{"perm", order}});
  };
  const ValueId queries = heads({0, 2, 1, 3});
  const ValueId scores = shown(net, net.layer("MatMul", {queries, heads({0, 2, 3, 1})}));
  net.output(net.layer("MatMul", {scores, heads({0, 2, 1, 3})}));
  return net;
}

TEST(Attention, TakesOneLaunchAtAnyBatchAndHeadSize) {
  for (const DType type : kBothWidths) {
    for (const int64_t size : {32, 10}) {
      const Net net = attention(type, size);
      for (const Config& config :
           {modern_config(), with_shape(1, 3, 3), with_shape(0, 3, 5), with_shape(0, 5, 3)}) {
        SCOPED_TRACE(fmt::format("heads of {} in {} on {}", size, name_of(type), summarize(config)));
        const Outcome outcome = run(net, config);
        EXPECT_EQ(outcome.launches(), 1);
        EXPECT_EQ(outcome.row("MatMul3").strategy, "matmul");
        EXPECT_EQ(outcome.row("MatMul5").strategy, "matmul");
        EXPECT_LE(outcome.worst_steps(), allowed_steps(type));
      }
    }
  }
}

TEST(Attention, TakesALaunchForEachProductWithoutGatheringLoads) {
  Config config = modern_config();
  config.extensions.gather_weights = false;
  const Net net = attention(DType::kInt8, 32);
  const Outcome outcome = run(net, config);
  EXPECT_EQ(outcome.launches(), 2);
  EXPECT_LE(outcome.worst_steps(), steps(1));

  config.log_batch = 1;
  EXPECT_THAT(run(net, config).row("MatMul3").reason, HasSubstr("lacks the gather_weights extension"));
}

TEST(Attention, OfImagesSumsOverPixelsByTransposingTheProduct) {
  Net net;
  const ValueId x = net.input({1, 8, 4, 5});
  const auto tokens = [&] {
    return net.add("Reshape", {shown(net, net.quantized(net.conv(x, 16, 1))), net.ints({1, 16, 20})});
  };
  const auto turned = [&](ValueId id) { return net.add("Transpose", {id}, {{"perm", Ints{0, 2, 1}}}); };
  const ValueId queries = turned(tokens());
  const ValueId scores = shown(net, net.layer("MatMul", {queries, tokens()}));
  net.output(net.layer("MatMul", {tokens(), turned(scores)}));
  const Outcome outcome = run(net, modern_config());
  EXPECT_EQ(outcome.launches(), 1);
  EXPECT_LE(outcome.worst_steps(), steps(1));
}

TEST(Payoff, ALightLayerAfterTheHostsWorkStaysThereAndTheReportGivesBothTimes) {
  const auto tail = [](int64_t channels) {
    Net net;
    const ValueId heavy = net.quantized(net.conv(net.input({1, 64, 8, 8}), 64, 3));
    const ValueId on_host = net.layer("CumSum", {heavy, net.scalar(1, DType::kInt64)});
    net.output(net.quantized(net.conv(net.layer("GlobalMaxPool", {on_host}), channels, 1)));
    return run(net, modern_config());
  };
  const Outcome light = tail(4);
  EXPECT_EQ(light.launches(), 1);
  EXPECT_THAT(light.row("Conv2").reason,
              testing::ContainsRegex("needs about [0-9.]+ ms.*would take [0-9.]+ ms"));
  EXPECT_EQ(tail(2000).launches(), 2);
}

}  // namespace
}  // namespace vtakit::placement
