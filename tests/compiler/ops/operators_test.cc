// What ONNX's node cases leave out: refusals, run-time sizes, and attributes in combination.
#include "compiler/ops/operators.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "compiler/ops/builder.h"
#include "compiler/ops/evaluate.h"
#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using Tensors = std::vector<Tensor>;

Tensor list(const Ints& values) { return Tensor::of({std::ssize(values)}, values); }

Tensor zeros(Shape shape) { return {DType::kFloat32, std::move(shape)}; }

// Small whole numbers, so that sums are exact in any order and ties are common.
Tensor random_floats(std::mt19937& random, Shape shape) {
  Tensor tensor = zeros(std::move(shape));
  for (float& value : tensor.values<float>()) value = static_cast<float>(random() % 9) - 4;
  return tensor;
}

template <typename T>
std::vector<T> elements(const Tensor& tensor) {
  return {tensor.values<T>().begin(), tensor.values<T>().end()};
}

struct Case {
  std::string op;
  Tensors inputs;
  Attributes attributes;
  int outputs = 1;
};

// The first `dynamic_inputs` are inputs whose sizes the graph does not know, and the rest are constants.
Graph graph_of(const Case& test, size_t dynamic_inputs = 0) {
  Graph graph;
  Node node{.op = test.op, .attributes = test.attributes};
  for (const Tensor& input : test.inputs) {
    node.inputs.push_back(node.inputs.size() < dynamic_inputs
                              ? graph.add_input({}, {input.dtype(), Shape(input.rank(), kDynamic)})
                              : graph.add_constant(input));
  }
  graph.outputs = Builder(graph).add(node, test.outputs);
  return graph;
}

Tensors run(const Case& test, int dynamic_inputs = 0) {
  return ops::evaluate(graph_of(test, dynamic_inputs),
                       {test.inputs.begin(), test.inputs.begin() + dynamic_inputs});
}

TEST(Operators, ARefusalGivesTheOffendingNumbers) {
  const Tensor image = zeros({1, 3, 4, 4});
  const int64_t huge = int64_t{1} << 62;
  const std::pair<Case, std::string> refusals[] = {
      {{"Add", {zeros({2, 3}), zeros({4})}}, "shapes 2x3 and 4 do not broadcast"},
      {{"Add", {zeros({2}), list({1, 2})}}, "input 1 is int64, and must be float32"},
      {{"Add", {zeros({2})}}, "input 1 is missing"},
      {{"Relu", {image, image}}, "it has 2 inputs, and takes at most 1"},
      {{"Relu", {image}, {}, 2}, "it has 2 outputs, and gives at most 1"},
      {{"Relu", {image}, {{"slope", 1}}}, "attribute 'slope' is not supported"},
      {{"MatMul", {zeros({2, 3}), zeros({4, 5})}}, "shapes 2x3 and 4x5 do not multiply"},
      {{"Conv", {image, zeros({8, 2, 1, 1})}}, "weights of shape 8x2x1x1 in 1 groups do not fit"},
      {{"Conv", {image, zeros({8, 3, 5, 5})}}, "a window that spans 5 does not fit a size of 4"},
      {{"Conv", {image, zeros({8, 3, 1, 1})}, {{"strides", Ints{0, 1}}}}, "'strides' holds 0"},
      {{"Reshape", {image, list({5, -1})}}, "shape 1x3x4x4 cannot be reshaped to 5x-1"},
      {{"Transpose", {image}, {{"perm", Ints{0, 1, 1, 2}}}}, "axis 1 is named twice"},
      {{"Gather", {image, list({1})}}, "index 1 is out of range for an axis of size 1"},
      {{"Expand", {image, list({huge, 1, 1, 1})}}, "past the limit of 2147483648 elements"},
      {{"Tile", {image, list({1, 1, huge, 1})}}, "a repeat is 4611686018427387904"},
      {{"Pad", {zeros({1}), list({INT64_MIN, INT64_MIN})}, {{"mode", "edge"}}}, "a pad is"},
      {{"Pad", {zeros({1}), list({0, 0})}, {{"mode", "mirror"}}},
       "must be one of: constant, reflect, edge, wrap"},
      {{"QuantizeLinear", {image, zeros({})}}, "its scale is 0"},
      {{"QuantizeLinear", {image, Tensor::of<float>({}, {NAN})}}, "its scale is nan"},
  };
  for (const auto& refusal : refusals) {
    EXPECT_THAT(error_of([&] { graph_of(refusal.first); }), HasSubstr(refusal.second));
  }
}

TEST(Operators, WorkThatWouldOverflowItsCountIsRefused) {
  const Case outer{"Einsum", Tensors(8, zeros({256})), {{"equation", "a,b,c,d,e,f,g,h->"}}};
  EXPECT_THAT(error_of([&] { graph_of(outer); }), HasSubstr("multiply-adds, past the limit"));
}

TEST(Operators, PaddingThatWouldOverflowItsSizeIsRefused) {
  const int64_t far = int64_t{1} << 30;
  const Case conv{"Conv",
                  {zeros({1, 1, 1, 1}), zeros({1, 1, 1, 1})},
                  {{"pads", Ints(4, far)}, {"strides", Ints(2, far)}}};
  for (const size_t dynamic_inputs : {0, 1}) {
    const Graph graph = graph_of(conv, dynamic_inputs);
    EXPECT_THAT(
        error_of([&] { ops::make_kernel(graph, graph.nodes[0]); }),
        HasSubstr(dynamic_inputs == 0 ? "a temporary of shape 1x1x2147483649x2147483649, past the limit"
                                      : "a temporary of shape ?x?x?x?"));
  }
}

TEST(Operators, AFloatAttributeSaturatesToAnIntegerInputsType) {
  const Attributes attributes{{"coordinate_transformation_mode", "tf_crop_and_resize"},
                              {"extrapolation_value", 1e30}};
  const Case resize{
      "Resize", {list({1, 2}), Tensor::of<float>({2}, {0, 2}), Tensor::of<float>({1}, {1})}, attributes};
  EXPECT_THAT(elements<int64_t>(run(resize)[0]), ElementsAre(1, INT64_MAX));
}

TEST(Operators, WhatCannotBeCheckedAtCompileTimeIsCheckedAtRunTime) {
  EXPECT_THAT(error_of([] { run({"Add", {zeros({3}), zeros({4})}}, 2); }), HasSubstr("do not broadcast"));
  EXPECT_THAT(error_of([] { run({"Reshape", {zeros({3}), list({4})}}, 1); }),
              HasSubstr("cannot be reshaped"));
  EXPECT_THAT(error_of([] { run({"Gather", {zeros({3}), list({0, 3})}}, 2); }), HasSubstr("out of range"));
}

TEST(Operators, RunTimeSizesGiveWhatStaticOnesGive) {
  std::mt19937 random(1);
  const auto floats = [&](Shape shape) { return random_floats(random, std::move(shape)); };
  const Tensor x = floats({2, 4, 5, 6});
  const std::pair<Case, int> cases[] = {
      {{"Mul", {x, floats({4, 1, 6})}}, 2},
      {{"MatMul", {x, floats({1, 4, 6, 3})}}, 2},
      {{"Concat", {x, floats({2, 1, 5, 6})}, {{"axis", 1}}}, 2},
      {{"Conv", {x, floats({6, 2, 3, 3})}, {{"group", 2}, {"pads", Ints{1, 0, 2, 1}}}}, 1},
      {{"ConvTranspose", {x, floats({4, 2, 3, 2})}, {{"strides", Ints{2, 3}}}}, 1},
      {{"MaxPool", {x}, {{"kernel_shape", Ints{2, 3}}, {"strides", Ints{2, 2}}, {"ceil_mode", 1}}, 2}, 1},
      {{"AveragePool", {x}, {{"kernel_shape", Ints{3, 3}}, {"pads", Ints{1, 1, 1, 1}}}}, 1},
      {{"Slice", {x, list({-2}), list({INT64_MIN}), list({3}), list({-2})}}, 1},
      {{"Pad", {x, list({0, 0, 2, -1, 0, 0, 1, 3})}, {{"mode", "reflect"}}}, 1},
      {{"Reshape", {x, list({0, -1, 3})}}, 1},
      {{"Split", {x}, {{"axis", 2}}, 2}, 1},
      {{"Softmax", {x}, {{"axis", 1}}}, 1},
      {{"ReduceMean", {x, list({0, 2})}}, 1},
      {{"LayerNormalization", {x, floats({6})}, {}, 3}, 1},
      {{"TopK", {x, list({3})}, {}, 2}, 1},
      {{"Unique", {x}, {{"axis", 3}}, 4}, 1},
      {{"GRU", {floats({3, 2, 4}), floats({1, 6, 4}), floats({1, 6, 2})}, {}, 2}, 1},
  };
  for (const auto& [test, dynamic_inputs] : cases) {
    const Tensors expected = run(test);
    const Tensors found = run(test, dynamic_inputs);
    for (int k = 0; k < test.outputs; ++k) {
      EXPECT_EQ(found[k].shape(), expected[k].shape()) << test.op;
      EXPECT_TRUE(std::ranges::equal(found[k].bytes(), expected[k].bytes())) << test.op;
    }
  }
}

TEST(Operators, MultiplyAddsCountEveryTapOfEveryOutput) {
  const auto count = [](const Case& test) {
    const Graph graph = graph_of(test);
    return ops::multiply_adds(graph, graph.nodes[0]);
  };
  EXPECT_EQ(count({"Conv", {zeros({1, 4, 8, 8}), zeros({6, 2, 3, 3})}, {{"group", 2}}}), 6 * 6 * 6 * 2 * 9);
  EXPECT_EQ(count({"MatMul", {zeros({2, 5, 17}), zeros({17, 33})}}), 2 * 5 * 17 * 33);
  EXPECT_EQ(count({"Relu", {zeros({9})}}), 0);
}

TEST(Operators, NonZeroListsIndicesByAxis) {
  const Tensor found = run({"NonZero", {Tensor::of<int32_t>({2, 2}, {1, 0, 1, 1})}})[0];
  EXPECT_THAT(elements<int64_t>(found), ElementsAre(0, 1, 1, 0, 0, 1));
  EXPECT_THAT(run({"NonZero", {zeros({2, 3})}})[0].shape(), ElementsAre(2, 0));
  EXPECT_THAT(run({"NonZero", {Tensor::of<float>({}, {7})}})[0].shape(), ElementsAre(0, 1));
}

TEST(Operators, TopKIsAStableSortCutShort) {
  std::mt19937 random(2);
  for (int64_t k = 0; k <= 20; ++k) {
    const Tensor x = random_floats(random, {20});
    Ints order(20);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int64_t i) { return x.as_double(i); });
    order.resize(k);
    EXPECT_THAT(elements<int64_t>(run({"TopK", {x, list({k})}, {}, 2})[1]), ElementsAreArray(order));
  }
}

TEST(Operators, ATransposedConvolutionSpreadsEachInputOverItsTaps) {
  std::mt19937 random(3);
  const auto up_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
  for (int trial = 0; trial < 50; ++trial) {
    const int64_t groups = up_to(2);
    const int64_t taps = up_to(4);
    const int64_t stride = up_to(3);
    const int64_t dilation = up_to(3);
    const int64_t crop = up_to(2) - 1;
    const int64_t extra = up_to(stride) - 1;
    const int64_t width = 4;
    const Tensor x = random_floats(random, {1, 2 * groups, width});
    const Tensor w = random_floats(random, {2 * groups, 3, taps});
    const int64_t size = (width - 1) * stride + (taps - 1) * dilation + 1 + extra - crop;
    std::vector<float> expected(3 * groups * size);
    for (int64_t input = 0; input < x.count(); ++input) {
      const int64_t channel = input / width;
      for (int64_t weight = 0; weight < 3 * taps; ++weight) {
        const int64_t position = input % width * stride + weight % taps * dilation - crop;
        if (position < 0) continue;
        expected[(channel / 2 * 3 + weight / taps) * size + position] +=
            x.values<float>()[input] * w.values<float>()[channel * 3 * taps + weight];
      }
    }
    const Attributes attributes{{"group", groups},
                                {"strides", Ints{stride}},
                                {"dilations", Ints{dilation}},
                                {"pads", Ints{crop, 0}},
                                {"output_padding", Ints{extra}}};
    EXPECT_EQ(elements<float>(run({"ConvTranspose", {x, w}, attributes})[0]), expected) << "trial " << trial;
  }
}

TEST(Operators, ABackwardRecurrenceStartsAtEachSamplesOwnEnd) {
  // With unit weights and Relu, the state is a running sum.
  const Tensor x = Tensor::of<float>({3, 2, 1}, {1, 10, 2, 20, 4, 40});
  const Tensor ones = Tensor::of<float>({2, 1, 1}, {1, 1});
  const Tensors found = run({"RNN",
                             {x, ones, ones, zeros({2, 2}), Tensor::of<int32_t>({2}, {3, 2})},
                             {{"direction", "bidirectional"}, {"activations", Texts{"Relu", "Relu"}}},
                             2});
  EXPECT_THAT(elements<float>(found[0]), ElementsAre(1, 10, 7, 30, 3, 30, 6, 20, 7, 0, 4, 0));
  EXPECT_THAT(elements<float>(found[1]), ElementsAre(7, 30, 7, 30));
}

TEST(Operators, LargeInputsOverflowNoExponential) {
  const Tensor x = Tensor::of<float>({2}, {1000, -1000});
  EXPECT_THAT(elements<float>(run({"Softplus", {x}})[0]), Pointwise(FloatNear(1e-6), {1000, 0}));
  EXPECT_THAT(elements<float>(run({"Softmax", {x}})[0]), Pointwise(FloatNear(1e-6), {1, 0}));
  EXPECT_THAT(elements<float>(run({"ReduceLogSumExp", {x}})[0]), ElementsAre(1000));
}

}  // namespace
}  // namespace vtakit
