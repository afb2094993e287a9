// A graph to build, and a check that a pass keeps its meaning.
#pragma once

#include <random>

#include "compiler/ops/builder.h"
#include "compiler/ops/evaluate.h"
#include "compiler/passes/passes.h"
#include "tests/testing/fixtures.h"
#include "tests/testing/model_folder.h"

namespace vtakit {

class Passes : public testing::Test {
 protected:
  Tensor random_floats(Shape shape, float low = -1) {
    Tensor tensor(DType::kFloat32, std::move(shape));
    for (float& value : tensor.values<float>()) value = std::uniform_real_distribution<float>(low, 1)(random);
    return tensor;
  }

  ValueId input(const Shape& shape) {
    inputs.push_back(random_floats(shape));
    return graph.add_input("x", {DType::kFloat32, shape});
  }
  ValueId weights(Shape shape, float low = -1) {
    return build.constant(random_floats(std::move(shape), low));
  }

  ValueId round_trip(ValueId x) {
    const ValueId scale = build.scalar(DType::kFloat32, 0.01);
    const ValueId zero = build.scalar(DType::kUint8, 114);
    return build.add("DequantizeLinear", {build.add("QuantizeLinear", {x, scale, zero}), scale, zero});
  }

  ValueId quantised_weights(const Shape& shape, int64_t axis) {
    const auto bytes = [&](const Shape& dims) {
      Tensor tensor(DType::kInt8, dims);
      for (int8_t& value : tensor.values<int8_t>()) value = static_cast<int8_t>(random());
      return build.constant(tensor);
    };
    return build.add("DequantizeLinear", {bytes(shape), weights({shape[axis]}, 0.1F), bytes({shape[axis]})},
                     {{"axis", axis}});
  }

  ValueId transpose(ValueId x, const Ints& perm) { return build.add("Transpose", {x}, {{"perm", perm}}); }

  // Runs the pass, checks that the outputs stay as they were, and returns the operators that are left.
  Texts after(void (*pass)(Graph&), const std::vector<ValueId>& outputs) {
    graph.outputs = outputs;
    const std::vector<Tensor> expected = ops::evaluate(graph, inputs);
    pass(graph);
    const std::vector<Tensor> found = ops::evaluate(graph, inputs);
    for (size_t k = 0; k < outputs.size(); ++k) EXPECT_LT(relative_error(found[k], expected[k]), 1e-5);
    Texts left;
    for (const Node& node : graph.nodes) left.push_back(node.op);
    return left;
  }

  std::mt19937 random{1};
  Graph graph;
  Builder build{graph};
  std::vector<Tensor> inputs;
};

}  // namespace vtakit
