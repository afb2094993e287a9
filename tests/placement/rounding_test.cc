// A rounding that the model states is part of its meaning, whatever it is fused with.
#include "outcome.h"
#include "tests/testing/fixtures.h"

namespace vtakit::placement {
namespace {

using Follower = ValueId (*)(Net&, ValueId);

// Each gets a coarse tensor.
const std::pair<const char*, Follower> kFollowers[] = {
    {"a finer grid", [](Net& /*n*/, ValueId x) { return x; }},
    {"two bits", [](Net& n, ValueId x) { return n.narrowed(x, 2); }},
    {"a chain of grids", [](Net& n, ValueId x) { return n.quantized(n.quantized(x, 7.3), 2.9); }},
    {"Relu", [](Net& n, ValueId x) { return n.add("Relu", {x}); }},
    {"LeakyRelu", [](Net& n, ValueId x) { return n.add("LeakyRelu", {x}, {{"alpha", 0.3}}); }},
    {"factors", [](Net& n, ValueId x) { return n.add("Mul", {x, n.reals({8, 1, 1}, -2, 2)}); }},
    {"offsets", [](Net& n, ValueId x) { return n.add("Add", {x, n.reals({8, 1, 1}, -2, 2)}); }},
    {"a sum", [](Net& n, ValueId x) { return n.add("Add", {x, n.input(n.shape(x))}); }},
    {"a difference", [](Net& n, ValueId x) { return n.add("Sub", {n.input(n.shape(x)), x}); }},
    {"a sum after Relu",
     [](Net& n, ValueId x) { return n.add("Add", {n.add("Relu", {x}), n.input(n.shape(x))}); }},
    {"a table", [](Net& n, ValueId x) { return n.add("Sin", {n.quantized(x, 1.07)}); }},
    {"a sum after a table",
     [](Net& n, ValueId x) { return n.add("Add", {n.layer("Sin", {x}), n.input(n.shape(x))}); }},
    {"a pool", [](Net& n, ValueId x) { return n.add("AveragePool", {x}, {{"kernel_shape", Ints{2, 2}}}); }},
    {"a maximum", [](Net& n, ValueId x) { return n.add("MaxPool", {x}, {{"kernel_shape", Ints{2, 2}}}); }},
    {"a concatenation",
     [](Net& n, ValueId x) { return n.add("Concat", {x, n.input(n.shape(x))}, {{"axis", 1}}); }},
    {"padding",
     [](Net& n, ValueId x) { return n.conv(n.add("Pad", {x, n.ints({0, 0, 1, 1, 0, 0, 1, 1})}), 8, 1); }},
};

TEST(Roundings, ThatAreCoarseSurviveWhateverFollows) {
  for (const auto& [name, follower] : kFollowers) {
    for (const Config& config : {classic_config(), extended_config()}) {
      Net net;
      net.output(net.quantized(follower(net, net.quantized(net.conv(net.input({1, 5, 6, 6}), 8, 3), 25))));
      EXPECT_LE(run(net, config).share_far[0], 0.02) << name << " on " << summarize(config);
    }
  }
}

TEST(Roundings, TakeTiesToEvenBetweenGrids) {
  for (const double ratio : {2, 4, 6, 24}) {
    for (const Config& config : {classic_config(), extended_config()}) {
      Net net;
      const ValueId fine = net.quantized(net.real_input({8, 200}, -4, 4), 1.0 / 32, 3);
      net.output(net.quantized(net.quantized(fine, ratio / 32, -5), 1.0 / 64, 0));
      const Outcome outcome = run(net, config);
      EXPECT_EQ(outcome.strategies().size(), 1);
      EXPECT_EQ(outcome.share_unequal[0], 0) << ratio << " on " << summarize(config);
    }
  }
}

TEST(Roundings, OntoTheSameGridCostNothing) {
  const auto cycles = [](bool rounds_twice) {
    Net net;
    ValueId x = net.conv(net.input({1, 5, 6, 6}), 8, 3);
    if (rounds_twice) x = net.quantized(x, 0.05, 0);
    net.output(net.quantized(net.add("Relu", {x}), 0.05, -20));
    return run(net, classic_config()).row("Conv1").cycles;
  };
  EXPECT_EQ(cycles(true), cycles(false));
}

}  // namespace
}  // namespace vtakit::placement
