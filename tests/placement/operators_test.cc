// Each operator reaches its strategy and gives the interpreter's values, or says why it stays on the CPU.
#include <set>

#include "compiler/vta/partition/layout.h"
#include "outcome.h"
#include "tests/testing/fixtures.h"

namespace vtakit::placement {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Make = ValueId (*)(Net&);

ValueId image(Net& net) { return net.input({1, 6, 5, 7}); }

ValueId resize(Net& net, const std::vector<float>& scales, Attributes attributes = {}) {
  return net.add("Resize", {image(net), kNoValue, net.floats(scales)}, std::move(attributes));
}

struct Placed {
  const char* name;
  const char* strategy;
  Make make;
};

const Placed kPlaced[] = {
    {"Conv", "conv2d", [](Net& n) { return n.conv(n.input({2, 20, 5, 4}), 19, 3); }},
    {"UnevenConv", "conv2d",
     [](Net& n) { return n.conv(image(n), 5, 3, {{"pads", Ints{0, 2, 1, 0}}, {"strides", Ints{1, 3}}}); }},
    {"DilatedConv", "conv2d", [](Net& n) { return n.conv(image(n), 5, 3, {{"dilations", Ints{2, 3}}}); }},
    {"Conv1d", "conv2d", [](Net& n) { return n.conv(n.input({1, 18, 21}), 7, 5, {{"strides", Ints{2}}}); }},
    {"GroupedConv", "grouped_conv2d",
     [](Net& n) { return n.conv(n.input({1, 24, 4, 4}), 36, 3, {{"group", 3}}); }},
    {"DepthwiseConv", "depthwise",
     [](Net& n) { return n.conv(n.input({1, 24, 4, 4}), 24, 3, {{"group", 24}}); }},
    {"ConvTranspose", "conv2d_transpose",
     [](Net& n) {
       return n.add("ConvTranspose", {image(n), n.weights({6, 4, 3, 4}, 1), n.reals({8}, -1, 1)},
                    {{"group", 2},
                     {"strides", Ints{2, 3}},
                     {"pads", Ints{1, 0, 1, 2}},
                     {"output_padding", Ints{1, 0}}});
     }},
    {"BatchedMatMul", "dense", [](Net& n) { return n.dense(n.input({2, 3, 5, 17}), 9); }},
    {"VectorTimesMatrix", "dense", [](Net& n) { return n.dense(n.input({17}), 9); }},
    {"Gemm", "dense",
     [](Net& n) {
       return n.add("Gemm", {n.input({17, 3}), n.weights({9, 17}, 0), n.weights({9}, 0)},
                    {{"transA", 1}, {"transB", 1}, {"alpha", -0.7}, {"beta", 1.5}});
     }},
    {"ProductOfActivations", "matmul",
     [](Net& n) { return n.add("MatMul", {n.input({2, 3, 5, 19}, -1, 2), n.input({2, 3, 19, 21}, -3, 1)}); }},
    {"ProductThatBroadcastsBothWays", "matmul",
     [](Net& n) {
       return n.add("MatMul", {n.input({2, 3, 1, 5, 19}, -1, 2), n.input({3, 4, 19, 7}, -3, 1)});
     }},
    {"ProductWithAStackOfConstants", "matmul",
     [](Net& n) {
       return n.add("MatMul", {n.input({2, 4, 6, 16}), n.weights({4, 16, 8}, 0, {.per_channel = false})});
     }},
    {"ConstantTimesActivation", "conv2d",
     [](Net& n) { return n.add("MatMul", {n.weights({21, 19}, 0), n.input({3, 19, 10}, -3, 1)}); }},
    {"GemmOfActivations", "matmul",
     [](Net& n) {
       return n.add("Gemm", {n.input({19, 5}, 0, 2), n.input({7, 19}, -3, 1)},
                    {{"transA", 1}, {"transB", 1}, {"alpha", 0.5}});
     }},
    {"Add", "elementwise", [](Net& n) { return n.add("Add", {image(n), n.input({1, 6, 5, 7}, 0, 3)}); }},
    {"Sub", "elementwise", [](Net& n) { return n.add("Sub", {image(n), n.input({1, 6, 5, 7}, 0, 3)}); }},
    {"AddOfAConstantTensor", "elementwise",
     [](Net& n) { return n.add("Add", {n.input({1, 5, 9}), n.weights({5, 9}, 0, {.per_channel = false})}); }},
    {"ConstantMinusActivation", "depthwise",
     [](Net& n) { return n.add("Sub", {n.reals({6, 1, 1}, -1, 1), image(n)}); }},
    {"MaxPool", "max_pool",
     [](Net& n) {
       return n.add("MaxPool", {image(n)},
                    {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}, {"ceil_mode", 1}});
     }},
    {"GlobalMaxPool", "max_pool", [](Net& n) { return n.add("GlobalMaxPool", {image(n)}); }},
    {"AveragePool", "average_pool",
     [](Net& n) {
       return n.add("AveragePool", {image(n)}, {{"kernel_shape", Ints{3, 3}}, {"pads", Ints{1, 1, 1, 1}}});
     }},
    {"AveragePoolThatCountsPadding", "average_pool",
     [](Net& n) {
       return n.add("AveragePool", {image(n)},
                    {{"kernel_shape", Ints{3, 3}},
                     {"strides", Ints{2, 2}},
                     {"pads", Ints{0, 0, 1, 1}},
                     {"count_include_pad", 1},
                     {"ceil_mode", 1}});
     }},
    {"GlobalAveragePool", "average_pool",
     [](Net& n) { return n.add("GlobalAveragePool", {n.input({3, 20, 9})}); }},
    {"ReduceMeanOfNhwc", "average_pool",
     [](Net& n) { return n.add("ReduceMean", {image(n), n.ints({1, -2})}, {{"keepdims", 0}}); }},
    {"Concat", "concat",
     [](Net& n) { return n.add("Concat", {image(n), n.input({1, 13, 5, 7}, 0, 3)}, {{"axis", 1}}); }},
    {"Resize", "upsample", [](Net& n) { return resize(n, {1, 1, 2, 3}); }},
    {"ResizeAsPyTorchExportsIt", "upsample",
     [](Net& n) {
       return resize(n, {1, 1, 4, 4},
                     {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
     }},
    {"UnevenResize", "resample", [](Net& n) { return resize(n, {1, 1, 2.1F, 0.6F}); }},
    {"BilinearResize", "resample", [](Net& n) { return resize(n, {1, 1, 2, 2}, {{"mode", "linear"}}); }},
    {"BilinearResizeByEight", "resample",
     [](Net& n) { return resize(n, {1, 1, 8, 8}, {{"mode", "linear"}}); }},
    {"PRelu", "elementwise", [](Net& n) { return n.add("PRelu", {image(n), n.reals({6, 1, 1}, -1, 2)}); }},
    {"Gate", "elementwise", [](Net& n) { return n.add("Mul", {image(n), n.input({1, 6, 1, 1}, 0, 1)}); }},
    {"ResizeOfNhwc", "upsample", [](Net& n) { return resize(n, {1, 2, 2, 1}); }},
    {"Pad", "depthwise", [](Net& n) { return n.add("Pad", {image(n), n.ints({0, 0, 1, 2, 0, 0, 0, 1})}); }},
    {"Relu", "elementwise", [](Net& n) { return n.add("Relu", {image(n)}); }},
    {"Clip", "elementwise", [](Net& n) { return n.add("Clip", {image(n), n.scalar(-0.3), n.scalar(0.6)}); }},
    {"LeakyRelu", "elementwise", [](Net& n) { return n.add("LeakyRelu", {image(n)}, {{"alpha", 0.1}}); }},
    {"HardSigmoid", "depthwise", [](Net& n) { return n.add("HardSigmoid", {n.input({4, 30}, -4, 4)}); }},
    {"Requantization", "elementwise", [](Net& n) { return n.quantized(image(n), 0.7); }},
};

class OnTheAccelerator : public testing::TestWithParam<Placed> {};

TEST_P(OnTheAccelerator, WithinOneStepOfTheInterpreter) {
  for (const DType type : {DType::kInt8, DType::kUint8}) {
    Net net(1, type);
    net.output(net.quantized(GetParam().make(net)));
    const Outcome classic = run(net, classic_config());
    EXPECT_THAT(classic.strategies(), ElementsAre(GetParam().strategy));
    EXPECT_LE(classic.worst_steps(), steps(1));
    const Outcome extended = run(net, extended_config());
    EXPECT_THAT(extended.strategies(), ElementsAre(testing::StartsWith(GetParam().strategy)));
    EXPECT_LE(extended.worst_steps(), steps(1));
  }
}

INSTANTIATE_TEST_SUITE_P(Operators, OnTheAccelerator, testing::ValuesIn(kPlaced),
                         [](const auto& test) { return test.param.name; });

TEST(Operators, ReachEveryStrategy) {
  Net net;
  net.output(net.quantized(net.conv(net.input({1, 24, 4, 4}), 24, 3, {{"group", 24}})));
  std::set<std::string> reached{run(net, extended_config()).strategies().at(0)};
  Net rows;
  rows.output(rows.layer("Softmax", {rows.layer("LpNormalization", {rows.input({4, 9})})}));
  for (const std::string& strategy : run(rows, modern_config()).strategies()) reached.insert(strategy);
  for (const Placed& placed : kPlaced) reached.insert(placed.strategy);
  EXPECT_THAT(reached, testing::UnorderedElementsAreArray(accel::strategy_names()));
}

TEST(Operators, ResizeWithAlignedCornersTakesAPassForEachAxis) {
  for (const DType type : {DType::kInt8, DType::kUint16}) {
    Net net(1, type);
    net.output(net.layer("Resize", {net.input({1, 3, 20, 70}), kNoValue, net.floats({1, 1, 2, 2})},
                         {{"mode", "linear"}, {"coordinate_transformation_mode", "align_corners"}}));
    const Outcome outcome = run(net, modern_config());
    EXPECT_THAT(outcome.strategies(), ElementsAre("resample", "resample"));
    EXPECT_LE(outcome.worst_steps(), steps(is_16_bit(type) ? 3 : 1));
  }
}

TEST(Operators, WorkOnIntegersToo) {
  Net net(1, DType::kUint8);
  const ValueId x = net.quantized(net.conv(image(net), 8, 3));
  ValueId y =
      net.add("Pad", {net.stored(x), net.ints({0, 0, 1, 1, 0, 0, 1, 1}), net.scalar(200, DType::kUint8)});
  y = net.add("MaxPool", {y}, {{"kernel_shape", Ints{2, 2}}});
  y = net.add("Clip", {y, net.scalar(140, DType::kUint8), net.scalar(210, DType::kUint8)});
  net.output(x);
  net.output(net.dequantized_like(net.add("Concat", {y, y}, {{"axis", 1}}), x));
  const Outcome outcome = run(net, classic_config());
  EXPECT_THAT(outcome.strategies(), ElementsAre("conv2d", "depthwise", "max_pool", "concat"));
  EXPECT_EQ(outcome.steps_apart[1], 0);
}

struct Refused {
  const char* node;
  const char* reason;
  Make make;
};

const Refused kRefused[] = {
    {"Hardmax1", "has no Hardmax", [](Net& n) { return n.layer("Hardmax", {image(n)}); }},
    {"Sigmoid1", "lookup extension", [](Net& n) { return n.layer("Sigmoid", {image(n)}); }},
    {"Conv1", "leaves the model unquantised", [](Net& n) { return n.conv(image(n), 4, 1); }},
    {"Conv1", "reaches Tanh 'Tanh1'", [](Net& n) { return n.add("Tanh", {n.conv(image(n), 4, 1)}); }},
    {"Conv1", "input is float32", [](Net& n) { return n.conv(n.real_input({1, 3, 4, 4}), 4, 1); }},
    {"Conv1", "weights are float32",
     [](Net& n) { return n.layer("Conv", {image(n), n.reals({4, 6, 1, 1}, -1, 1)}); }},
    {"Conv1", "differ within one output channel",
     [](Net& n) { return n.layer("Conv", {image(n), n.weights({4, 6, 1, 1}, 1)}); }},
    {"Conv1", "one or two spatial axes",
     [](Net& n) { return n.quantized(n.conv(n.input({1, 2, 3, 3, 3}), 4, 1)); }},
    {"Div1", "divides by more than",
     [](Net& n) { return n.layer("Div", {image(n), n.input({1, 6, 1, 1}, 1, 2)}); }},
    {"Concat1", "along axis 2",
     [](Net& n) { return n.layer("Concat", {image(n), image(n)}, {{"axis", 2}}); }},
    {"ReduceMean1", "other axes", [](Net& n) { return n.layer("ReduceMean", {image(n), n.ints({1})}); }},
    {"Resize1", "is cubic", [](Net& n) { return n.quantized(resize(n, {1, 1, 2, 2}, {{"mode", "cubic"}})); }},
};

TEST(Operators, SayWhyTheyStayOnTheCpu) {
  for (const Refused& refused : kRefused) {
    SCOPED_TRACE(refused.reason);
    Net net;
    net.output(refused.make(net));
    const Outcome outcome = run(net, classic_config());
    EXPECT_EQ(outcome.row(refused.node).device, DeviceKind::kCpu);
    EXPECT_THAT(outcome.row(refused.node).reason, HasSubstr(refused.reason));
    EXPECT_EQ(outcome.worst_steps(), 0);
  }
}

TEST(Layout, FollowsTransposes) {
  const Layout nchw = channels_at({2, 3, 4, 5}, 1).layout;
  EXPECT_EQ(nchw.offset(((1 * 3 + 2) * 4 + 3) * 5 + 1), ((1 * 4 + 3) * 5 + 1) * 3 + 2);
  EXPECT_EQ(nchw.transposed({{2, 3, 4, 5}, {0, 2, 3, 1}}), Layout({{120, 1}}));
  EXPECT_EQ(nchw.transposed({{2, 3, 20}, {0, 2, 1}}), Layout({{120, 1}}));
  EXPECT_EQ(nchw.transposed({{2, 20, 3}, {0, 2, 1}}), std::nullopt);
}

}  // namespace
}  // namespace vtakit::placement
