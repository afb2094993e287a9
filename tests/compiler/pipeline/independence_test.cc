#include "compiler/pipeline/independence.h"

#include "compiler/ops/builder.h"
#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

// Builds on x, which is float32[samples x 4 x 4 x 4].
using Model = std::function<ValueId(Builder&, ValueId x, int64_t samples)>;

bool is_independent(const Model& model) {
  const auto graph_for = [&](int64_t samples) {
    Graph graph;
    Builder build(graph);
    graph.add_output("y", model(build, graph.add_input("x", {DType::kFloat32, {samples, 4, 4, 4}}), samples));
    return graph;
  };
  return samples_are_independent(graph_for(1), graph_for(4));
}

Model single(const std::string& op, const Attributes& attributes) {
  return [=](Builder& build, ValueId x, int64_t) { return build.add(op, {x}, attributes); };
}

ValueId zeros(Builder& build, Shape shape) {
  return build.constant(Tensor(DType::kFloat32, std::move(shape)));
}

TEST(Independence, HoldsForAClassifier) {
  EXPECT_TRUE(is_independent([](Builder& build, ValueId x, int64_t samples) {
    ValueId y = build.add("Transpose", {x}, {{"perm", Ints{0, 3, 1, 2}}});
    y = build.add("Conv", {y, zeros(build, {4, 4, 3, 3})}, {{"pads", Ints{1, 1, 1, 1}}});
    y = build.add("MaxPool", {build.add("Add", {x, y})}, {{"kernel_shape", Ints{2, 2}}});
    y = build.add("Reshape", {build.add("GlobalAveragePool", {y}), build.ints({samples, 4})});
    return build.add("Softmax", {build.add("MatMul", {y, zeros(build, {4, 10})})});
  }));
}

TEST(Independence, FailsWhereAnOperatorWorksAlongTheSamples) {
  EXPECT_TRUE(is_independent(single("Softmax", {{"axis", 1}})));
  EXPECT_FALSE(is_independent(single("Softmax", {{"axis", 0}})));
  EXPECT_FALSE(is_independent(single("ReduceMax", {})));
  EXPECT_FALSE(is_independent([](Builder& build, ValueId x, int64_t) {
    return build.add("CumSum", {x, build.scalar(DType::kInt64, 0)});
  }));
  EXPECT_FALSE(is_independent(
      [](Builder& build, ValueId x, int64_t) { return build.add("Concat", {x, x}, {{"axis", 0}}); }));
  EXPECT_FALSE(is_independent([](Builder& build, ValueId x, int64_t) {
    return build.add("Slice", {x, build.ints({-1}), build.ints({-100}), build.ints({0}), build.ints({-1})});
  }));
}

TEST(Independence, FailsWhereASliceWouldDropSomeOfMoreSamples) {
  const auto slice = [](int64_t start, int64_t end, int64_t axis) {
    return [=](Builder& build, ValueId x, int64_t) {
      return build.add("Slice", {x, build.ints({start}), build.ints({end}), build.ints({axis})});
    };
  };
  EXPECT_FALSE(is_independent(slice(0, 5, 0)));
  EXPECT_FALSE(is_independent(slice(-5, INT64_MAX, -4)));
  EXPECT_TRUE(is_independent(slice(0, INT64_MAX, 0)));
  EXPECT_TRUE(is_independent(slice(1, 3, 1)));
}

TEST(Independence, FailsWhereTheSamplesLeaveTheFirstAxis) {
  EXPECT_FALSE(is_independent(single("Transpose", {{"perm", Ints{1, 0, 2, 3}}})));
  EXPECT_FALSE(is_independent([](Builder& build, ValueId x, int64_t) {
    const ValueId moved = build.add("Transpose", {x}, {{"perm", Ints{1, 0, 2, 3}}});
    return build.add("Reshape", {moved, build.ints({-1, 64})});
  }));
}

TEST(Independence, HoldsForAConstantOnlyIfEachSampleGetsTheSame) {
  const auto adding = [](float step) {
    return [=](Builder& build, ValueId x, int64_t samples) {
      Tensor offsets(DType::kFloat32, {samples, 1, 1, 4});
      for (int64_t i = 0; i < offsets.count(); ++i) {
        const int64_t row = i / 4;
        offsets.values<float>()[i] = i % 4 + row * step;
      }
      return build.add("Add", {x, build.constant(offsets)});
    };
  };
  EXPECT_TRUE(is_independent(adding(0)));
  EXPECT_FALSE(is_independent(adding(1)));
}

TEST(Independence, HoldsForARecurrenceOnlyIfTheFirstAxisIsNotTime) {
  const auto recurrence = [](int64_t layout) {
    return [=](Builder& build, ValueId x, int64_t samples) {
      const ValueId steps = build.add("Reshape", {x, build.ints({samples, 4, 16})});
      return build.add("RNN", {steps, zeros(build, {1, 2, 16}), zeros(build, {1, 2, 2})},
                       {{"hidden_size", 2}, {"layout", layout}});
    };
  };
  EXPECT_TRUE(is_independent(recurrence(1)));
  EXPECT_FALSE(is_independent(recurrence(0)));
}

TEST(Independence, FailsWhereTheNumberOfSamplesIsComputedWith) {
  EXPECT_FALSE(is_independent([](Builder& build, ValueId x, int64_t samples) {
    return build.add("Div", {x, build.scalar(DType::kFloat32, static_cast<double>(samples))});
  }));
}

}  // namespace
}  // namespace vtakit
