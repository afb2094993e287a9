// The compiler's own schedules, against the interpreter, at sizes that reach their tiles' edges.
#include <cmath>

#include "compiler/ops/evaluate.h"
#include "gpu_fixture.h"

namespace vtakit {
namespace {

using cuda_double::LaunchRecord;
using runtime::Action;
using testing::HasSubstr;
using testing::StartsWith;

struct Model {
  Graph graph;
  Tensors inputs;
};

// Makes one-operator models of random inputs.
template <typename Base>
class WithModels : public Base {
 protected:
  ValueId input(Model& model, const Shape& shape, DType type = kFloat) {
    model.inputs.push_back(this->random(type, shape));
    return model.graph.add_input(fmt::format("x{}", model.inputs.size()), {type, shape});
  }

  Model single(const std::string& op, const std::vector<Shape>& shapes, const Attributes& attributes = {},
               DType type = kFloat) {
    Model model;
    std::vector<ValueId> inputs;
    for (const Shape& shape : shapes) inputs.push_back(input(model, shape, type));
    model.graph.add_output("y", Builder(model.graph).named("it").add(op, inputs, attributes));
    return model;
  }

  Model reduction(const std::string& op, const Shape& shape, const Ints& axes) {
    Model model;
    Builder build(model.graph);
    model.graph.add_output("y", build.named("it").add(op, {input(model, shape), build.ints(axes)}));
    return model;
  }
};

class Schedules : public WithModels<OnGpu> {
 protected:
  int64_t between(int64_t low, int64_t high) { return std::uniform_int_distribution(low, high)(dice_); }

  // Returns the last layer's strategy.
  static std::string expect_right(const Model& model) {
    SCOPED_TRACE(to_string(model.graph));
    const runtime::Module module = compile_for_gpu(model.graph);
    EXPECT_EQ(count_steps(module, Action::kKernel), 0) << module.layers.back().reason;
    const Tensors found = run(module, model.inputs);
    const Tensors expected = ops::evaluate(model.graph, model.inputs);
    for (size_t k = 0; k < expected.size(); ++k) {
      EXPECT_EQ(found[k].shape(), expected[k].shape());
      int64_t wrong = 0;
      for (int64_t i = 0; i < std::min(found[k].count(), expected[k].count()); ++i) {
        const double value = expected[k].as_double(i);
        wrong += std::abs(found[k].as_double(i) - value) <= 1e-6 + 2e-4 * std::abs(value) ? 0 : 1;
      }
      EXPECT_EQ(wrong, 0);
    }
    return module.layers.back().strategy;
  }
};

TEST_P(Schedules, MatrixProductsOfRandomShapesAreTiled) {
  for (int count = 0; count < 10; ++count) {
    const int64_t depth = between(2, 50);
    const Shape left =
        count % 2 == 0 ? Shape{between(2, 90), depth} : Shape{between(2, 3), between(2, 40), depth};
    const Shape right = count % 4 == 1 ? Shape{left[0], depth, between(2, 70)} : Shape{depth, between(2, 90)};
    EXPECT_THAT(expect_right(single("MatMul", {left, right})), StartsWith("tiles of "));
  }
  EXPECT_EQ(expect_right(single("MatMul", {{515, 3}, {3, 513}})), "tiles of 64x64 in shared memory");
  EXPECT_THAT(expect_right(single("MatMul", {{3, 33}, {33, 700}}, {}, DType::kFloat64)),
              StartsWith("tiles of "));
  EXPECT_THAT(expect_right(single("MatMulInteger", {{19, 33}, {33, 21}}, {}, DType::kInt8)),
              StartsWith("tiles of "));
  EXPECT_THAT(expect_right(single("Gemm", {{20, 17}, {35, 20}, {35}}, {{"transA", 1}, {"transB", 1}})),
              StartsWith("tiles of "));
}

TEST_P(Schedules, ConvolutionsOfRandomGeometryAreTiled) {
  for (int count = 0; count < 10; ++count) {
    const int64_t groups = count % 3 + 1;
    const int64_t depth = between(1, 7);
    const Attributes geometry{{"group", groups},
                              {"strides", Ints{between(1, 2), between(1, 2)}},
                              {"dilations", Ints{between(1, 2), 1}},
                              {"pads", Ints{between(0, 2), between(0, 2), between(0, 2), between(0, 2)}}};
    const Shape x{between(1, 2), groups * depth, between(8, 14), between(8, 14)};
    const Shape w{groups * between(2, 20), depth, between(1, 3), between(2, 3)};
    EXPECT_THAT(expect_right(count % 4 == 3 ? single("ConvInteger", {x, w}, geometry, DType::kInt8)
                                            : single("Conv", {x, w, {w[0]}}, geometry)),
                StartsWith("tiles of "));
  }
  EXPECT_THAT(expect_right(single("ConvTranspose", {{1, 5, 7, 6}, {5, 4, 3, 3}}, {{"strides", Ints{2, 2}}})),
              StartsWith("tiles of "));
}

TEST_P(Schedules, WhatHasNoMatrixToShareGoesWithout) {
  EXPECT_EQ(
      expect_right(single("Conv", {{1, 9, 13, 13}, {9, 1, 3, 3}}, {{"group", 9}, {"pads", Ints(4, 1)}})),
      "a thread for each reduction");
  EXPECT_THAT(expect_right(single("MatMul", {{1, 300}, {300, 21}})), StartsWith("reduction across "));
}

TEST_P(Schedules, ReductionsAreRightAlongAnyAxes) {
  const Texts kinds{"ReduceSum", "ReduceMax", "ReduceMean", "ReduceL2", "ReduceLogSumExp", "ReduceMin"};
  for (int count = 0; count < 14; ++count) {
    Ints axes;
    for (const int64_t axis : {0, 1, 2}) {
      if (((count % 7 + 1) >> axis & 1) != 0) axes.push_back(axis);
    }
    expect_right(
        reduction(kinds[count % kinds.size()], {between(1, 9), between(30, 70), between(1, 70)}, axes));
  }
  EXPECT_THAT(expect_right(reduction("ReduceSum", {2, 50'001}, {1})), StartsWith("reduction across "));
  expect_right(single("ArgMax", {{5, 333}}, {{"axis", 1}}));
}

TEST_P(Schedules, SoftmaxesAndNormalisationsAreRight) {
  for (const int64_t axis : {0, 1, 2}) expect_right(single("Softmax", {{3, 40, 1100}}, {{"axis", axis}}));
  expect_right(single("Softmax", {{777}}));
  expect_right(single("Softmax", {{1, 20'000}}));
  expect_right(single("LogSoftmax", {{7, 129}}));
  expect_right(single("LayerNormalization", {{5, 3, 100}, {100}, {100}}));
  expect_right(single("GroupNormalization", {{2, 6, 9, 9}, {6}, {6}}, {{"num_groups", 2}}));
}

TEST_P(Schedules, NonZeroKeepsOnnxsOrderOverSeveralLevelsOfItsPrefixSum) {
  for (const Shape& shape : {Shape{}, {0, 3}, {31}, {3, 11}, {7, 70, 70}}) {
    Model model = single("NonZero", {shape}, {}, DType::kBool);
    const Tensor found = run(compile_for_gpu(model.graph), model.inputs).at(0);
    std::vector<int64_t> expected;
    for (int64_t i = 0; i < model.inputs[0].count(); ++i) {
      if (model.inputs[0].as_int(i) != 0) expected.push_back(i);
    }
    ASSERT_THAT(found.shape(), testing::ElementsAre(shape.size(), expected.size()));
    std::vector<int64_t> positions(expected.size());
    for (int64_t i = 0; i < found.count(); ++i) {
      int64_t& position = positions[i % expected.size()];
      position = position * shape[i / expected.size()] + found.as_int(i);
    }
    EXPECT_EQ(positions, expected);
  }
}

TEST_P(Schedules, SizesThatOnlyTheRunKnowsReachEveryRule) {
  Model model;
  Builder build(model.graph);
  const ValueId rows =
      build.add("Compress", {input(model, {150, 40}), input(model, {150}, DType::kBool)}, {{"axis", 0}});
  const ValueId scores = build.add("MatMul", {rows, build.add("Transpose", {rows})});
  model.graph.add_output("mixed", build.add("MatMul", {build.add("Softmax", {scores}), rows}));
  model.graph.add_output("total", build.add("ReduceSum", {rows}));
  model.graph.add_output("places", build.add("NonZero", {rows}));
  expect_right(model);
  model.inputs[1] = Tensor(DType::kBool, {150});
  expect_right(model);
}

TEST_P(Schedules, AThreadsLargeBufferMovesToTheGpusMemory) {
  Model model;
  Builder build(model.graph);
  const std::vector<ValueId> best =
      build.add({.op = "TopK", .inputs = {input(model, {300, 140}), build.ints({130})}}, 2);
  model.graph.add_output("values", best[0]);
  model.graph.add_output("indices", best[1]);
  expect_right(model);
}

RUN_EMULATED_AND_ON_A_REAL_GPU(Schedules);

using HostEmulatedGrids = WithModels<HostEmulated>;

TEST_F(HostEmulatedGrids, GrowWithTheDataWhileAThreadsWorkDoesNot) {
  const std::vector<std::function<Model(int64_t)>> makers{
      [&](int64_t n) { return single("Add", {{n, 512}, {512}}); },
      [&](int64_t n) { return single("Transpose", {{n, 512}}); },
      [&](int64_t n) { return single("MatMul", {{64 * n, 8}, {8, 32}}); },
      [&](int64_t n) { return single("Conv", {{n, 2, 16, 16}, {8, 2, 3, 3}}); },
      [&](int64_t n) { return single("MaxPool", {{n, 4, 16, 16}}, {{"kernel_shape", Ints{3, 3}}}); },
      [&](int64_t n) { return single("Softmax", {{n, 512}}); },
      [&](int64_t n) { return reduction("ReduceSum", {n, 512}, {1}); },
      [&](int64_t n) { return reduction("ReduceSum", {n * 16384}, {0}); },
      [&](int64_t n) { return single("NonZero", {{n * 16384}}, {}, DType::kBool); }};
  for (const auto& make : makers) {
    std::vector<int64_t> blocks;
    std::vector<int64_t> longest;
    for (const int64_t n : {2, 16}) {
      const Model model = make(n);
      const std::vector<LaunchRecord> launches = launches_of(compile_for_gpu(model.graph), model.inputs);
      ASSERT_FALSE(launches.empty()) << to_string(model.graph);
      blocks.push_back(std::ranges::max(launches, {}, &LaunchRecord::blocks).blocks());
      longest.push_back(std::ranges::max(launches, {}, &LaunchRecord::most_instructions).most_instructions);
    }
    EXPECT_GE(blocks[1], 6 * blocks[0]) << to_string(make(2).graph);
    EXPECT_LE(longest[1], 2 * longest[0]) << to_string(make(2).graph);
  }
}

TEST_F(HostEmulatedGrids, TiledKernelsAreOneLaunchThatUsesSharedMemory) {
  for (const Model& model : {single("MatMul", {{40, 40}, {40, 40}}),
                             single("Conv", {{1, 8, 9, 9}, {24, 8, 3, 3}, {24}}, {{"pads", Ints(4, 1)}}),
                             reduction("ReduceMean", {6, 500}, {1}), single("Softmax", {{6, 500}}),
                             single("LayerNormalization", {{6, 500}, {500}})}) {
    SCOPED_TRACE(to_string(model.graph));
    const runtime::Module module = compile_for_gpu(model.graph);
    const std::vector<LaunchRecord> launches = launches_of(module, model.inputs);
    ASSERT_EQ(launches.size(), 1);
    EXPECT_GT(launches[0].shared_bytes, 0);
    EXPECT_GE(launches[0].barriers, 2);
    EXPECT_GE(launches[0].threads() / launches[0].blocks(), 32);
    EXPECT_THAT(ledger().loaded_ptx.back(), testing::Not(HasSubstr(".local"))) << "sums belong in registers";
  }
}

TEST_F(HostEmulatedGrids, RemovingAnyBarrierOfATiledKernelSpoilsItsResult) {
  for (const Model& model : {single("MatMul", {{20, 80}, {80, 20}}), reduction("ReduceSum", {4, 500}, {1}),
                             single("Softmax", {{4, 500}})}) {
    const runtime::Module module = compile_for_gpu(model.graph);
    const Tensor right = run(module, model.inputs).at(0);
    const std::string ptx = ledger().loaded_ptx.back();
    int removed = 0;
    for (size_t at = 0; (at = ptx.find("bar.sync", at + 1)) != std::string::npos; ++removed) {
      runtime::Module broken = module;
      std::fill_n(broken.gpu.ptx.begin() + at, 2, std::byte{'/'});
      EXPECT_FALSE(std::ranges::equal(run(broken, model.inputs).at(0).bytes(), right.bytes()))
          << "barrier " << removed << " of " << to_string(model.graph);
      ledger().loaded_ptx.pop_back();
    }
    EXPECT_GE(removed, 2);
  }
}

}  // namespace
}  // namespace vtakit
