#include "compiler/pipeline/compile.h"

#include "compiler/ops/builder.h"
#include "compiler/ops/evaluate.h"
#include "runtime/exec/session.h"
#include "runtime/module/module_file.h"
#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

using runtime::Action;
using runtime::Module;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr DType kFloat = DType::kFloat32;

// Through the file format, as a deployed module goes.
Module compiled(const Graph& graph) { return runtime::parse_module(serialize_module(compile(graph))); }

std::vector<Tensor> run(const Module& module, const std::vector<Tensor>& inputs) {
  return runtime::Session(module, {.threads = 2}).run(inputs);
}

std::vector<double> values_of(const Tensor& tensor) {
  std::vector<double> values;
  for (int64_t i = 0; i < tensor.count(); ++i) values.push_back(tensor.as_double(i));
  return values;
}

int64_t count_steps(const Module& module, Action action) {
  return std::ranges::count(module.functions[0].steps, action, &runtime::Step::action);
}

class Compile : public testing::Test {
 protected:
  Graph graph_;
  Builder build_{graph_};
};

TEST_F(Compile, ElementwiseNodesFuseAcrossAReshapeWhichCostsNothing) {
  const ValueId x = graph_.add_input("x", {kFloat, {2, 3}});
  const ValueId negated = build_.named("negate").add("Neg", {x});
  const ValueId flat = build_.named("flatten").add("Reshape", {negated, build_.ints({6})});
  const ValueId positive = build_.named("relu").add("Relu", {flat});
  graph_.add_output("y", build_.named("fold").add("Reshape", {positive, build_.ints({3, 2})}));

  const Module module = compiled(graph_);
  EXPECT_EQ(to_string(module.functions[0]),
            "arena of 64 bytes; at most 64 are alive at once\n"
            "\n"
            "tensor  type          place              name\n"
            "%0      float32[2x3]  bound at run time  x\n"
            "%1      float32[6]    arena 0..24\n"
            "%2      float32[3x2]  arena 0..24\n"
            "\n"
            "step      reads  writes  layer\n"
            "enter            %0\n"
            "kernel 0  %0     %1      negate + relu\n"
            "return    %2\n");
  const Tensor y = run(module, {Tensor::of<float>({2, 3}, {1, -2, 3, -4, 5, -6})}).at(0);
  EXPECT_THAT(y.shape(), ElementsAre(3, 2));
  EXPECT_THAT(values_of(y), ElementsAre(0, 2, 0, 4, 0, 6));
}

TEST_F(Compile, OutputsMayBeInputsConstantsViewsOrRepeated) {
  const ValueId x = graph_.add_input("x", {kFloat, {2}});
  const ValueId negated = build_.add("Neg", {x});
  graph_.add_output("input", x);
  graph_.add_output("constant", build_.ints({7}));
  graph_.add_output("view", build_.add("Reshape", {x, build_.ints({2, 1})}));
  graph_.add_output("first", negated);
  graph_.add_output("again", negated);
  graph_.add_output("later", build_.add("Mul", {negated, negated}));

  const std::vector<Tensor> outputs = run(compiled(graph_), {Tensor::of<float>({2}, {2, -3})});
  EXPECT_THAT(values_of(outputs.at(0)), ElementsAre(2, -3));
  EXPECT_THAT(values_of(outputs.at(1)), ElementsAre(7));
  EXPECT_THAT(outputs.at(2).shape(), ElementsAre(2, 1));
  EXPECT_THAT(values_of(outputs.at(2)), ElementsAre(2, -3));
  EXPECT_THAT(values_of(outputs.at(3)), ElementsAre(-2, 3));
  EXPECT_THAT(values_of(outputs.at(4)), ElementsAre(-2, 3));
  EXPECT_THAT(values_of(outputs.at(5)), ElementsAre(4, 9));
}

TEST_F(Compile, AChainReusesTwoPlacesInTheArena) {
  ValueId value = graph_.add_input("x", {kFloat, {16, 16}});
  const ValueId weights = graph_.add_input("weights", {kFloat, {16, 16}});
  for (int link = 0; link < 20; ++link) value = build_.add("MatMul", {value, weights});
  graph_.add_output("y", value);
  const Module module = compiled(graph_);
  EXPECT_EQ(module.functions[0].arena_bytes, 2 * 16 * 16 * 4);

  Tensor doubling(kFloat, {16, 16});
  for (size_t i = 0; i < 16; ++i) doubling.values<float>()[17 * i] = 2;
  EXPECT_EQ(run(module, {doubling, doubling}).at(0).as_double(17), 1 << 21);
}

// ResNet-50's layers and lifetimes, with a sixteenth of its channels.
TEST_F(Compile, ResNet50sArenaIsWithinAFifthOfTheLargestLiveSet) {
  int count = 0;
  const auto conv = [&](ValueId x, int64_t channels, int64_t size, int64_t stride) {
    Tensor weights(kFloat, {channels, build_.type(x).shape[1], size, size});
    weights.values<float>()[0] = static_cast<float>(++count);
    return build_.add("Conv", {x, build_.constant(weights)},
                      {{"strides", Ints{stride, stride}}, {"pads", Ints(4, size / 2)}});
  };
  const auto relu = [&](ValueId x) { return build_.add("Relu", {x}); };
  ValueId x = relu(conv(graph_.add_input("x", {kFloat, {1, 3, 224, 224}}), 4, 7, 2));
  x = build_.add("MaxPool", {x},
                 {{"kernel_shape", Ints{3, 3}}, {"strides", Ints{2, 2}}, {"pads", Ints(4, 1)}});
  for (const auto& [width, blocks] : {std::pair{4, 3}, {8, 4}, {16, 6}, {32, 3}}) {
    for (int block = 0; block < blocks; ++block) {
      const int stride = block == 0 && width > 4 ? 2 : 1;
      const ValueId main =
          conv(relu(conv(relu(conv(x, width, 1, 1)), width, 3, stride)), int64_t{4} * width, 1, 1);
      x = relu(build_.add("Add", {main, block == 0 ? conv(x, int64_t{4} * width, 1, stride) : x}));
    }
  }
  graph_.add_output("y", build_.add("GlobalAveragePool", {x}));

  // At the end of a block of the first stage: its input, its output, and the narrow tensor between.
  const int64_t live_bytes = (16 + 16 + 4) * 56 * 56 * 4;
  EXPECT_LE(compile(graph_).functions[0].arena_bytes, 1.2 * live_bytes);
}

TEST_F(Compile, ShapesKnownOnlyAtRunTimeChangeFromRunToRun) {
  const ValueId found = build_.add("NonZero", {graph_.add_input("x", {kFloat, {2, 2}})});
  graph_.add_output("found", found);
  const ValueId flat = build_.add("Reshape", {found, build_.ints({-1})});
  graph_.add_output("sums", build_.add("Add", {flat, build_.scalar(DType::kInt64, 10)}));
  const Module module = compiled(graph_);
  EXPECT_EQ(count_steps(module, Action::kView), 1);

  runtime::Session session(module, {});
  const std::vector<Tensor> three = session.run(std::vector{Tensor::of<float>({2, 2}, {1, 0, 1, 1})});
  const std::vector<Tensor> none = session.run(std::vector{Tensor(kFloat, {2, 2})});
  EXPECT_THAT(three.at(0).shape(), ElementsAre(2, 3));
  EXPECT_THAT(values_of(three.at(0)), ElementsAre(0, 1, 1, 0, 0, 1));
  EXPECT_THAT(values_of(three.at(1)), ElementsAre(10, 11, 11, 10, 10, 11));
  EXPECT_THAT(none.at(0).shape(), ElementsAre(2, 0));
  EXPECT_THAT(none.at(1).shape(), ElementsAre(0));
}

TEST_F(Compile, IfRunsOneBranch) {
  const auto branch = [](const std::string& op) {
    Graph graph;
    graph.outputs = {Builder(graph).add(op, {graph.add_input("x", {kFloat, {2}})})};
    return graph;
  };
  const std::vector<ValueId> inputs{graph_.add_input("if", {DType::kBool, {}}),
                                    graph_.add_input("x", {kFloat, {2}})};
  graph_.add_output(
      "y", build_.add({.op = "If", .inputs = inputs, .subgraphs = {branch("Neg"), branch("Relu")}}, 1)[0]);

  const std::vector<Tensor> outputs =
      run(compiled(graph_), {Tensor::of<bool>({2}, {true, false}), Tensor::of<float>({2}, {1, -2})});
  EXPECT_THAT(values_of(outputs.at(0)), ElementsAre(-1, 2, 1, 0));
}

TEST_F(Compile, ALoopMaySwapWhatItCarriesAndStopEarly) {
  const TensorType number{DType::kInt64, {}};
  Graph body;
  body.add_input("iteration", number);
  body.add_input("condition", {DType::kBool, {}});
  const ValueId a = body.add_input("a", number);
  const ValueId b = body.add_input("b", number);
  const ValueId limit = body.add_input("limit", number);
  const ValueId sum = Builder(body).add("Add", {a, b});
  body.outputs = {Builder(body).add("Less", {sum, limit}), sum, a};

  const ValueId one = build_.scalar(DType::kInt64, 1);
  const std::vector<ValueId> inputs{graph_.add_input("trips", number), build_.scalar(DType::kBool, 1), one,
                                    one, build_.scalar(DType::kInt64, 100)};
  graph_.add_output("fibonacci", build_.add({.op = "Loop", .inputs = inputs, .subgraphs = {body}}, 2)[0]);
  EXPECT_THAT(values_of(run(compiled(graph_), {Tensor::of<int64_t>({3}, {0, 5, 1000})}).at(0)),
              ElementsAre(1, 13, 144));
}

TEST_F(Compile, AnIndexOutOfRangeNamesItsLayerAndItsNumber) {
  const ValueId table = graph_.add_input("table", {kFloat, {3}});
  graph_.add_output(
      "y", build_.named("lookup").add("Gather", {table, graph_.add_input("i", {DType::kInt64, {1}})}));
  const Module module = compiled(graph_);
  const std::vector<Tensor> inputs{Tensor(kFloat, {3}), Tensor::of<int64_t>({1}, {-7})};
  EXPECT_EQ(error_of([&] { run(module, inputs); }), "lookup: index -7 is out of range for an axis of size 3");
  EXPECT_THAT(error_of([&] { ops::evaluate(graph_, inputs); }), HasSubstr("index -7 is out of range"));
}

TEST_F(Compile, AFailedCheckShowsSizesThatOnlyTheRunKnows) {
  const ValueId found = build_.add("NonZero", {graph_.add_input("x", {kFloat, {2, 2}})});
  graph_.add_output("y", build_.named("fold").add("Reshape", {found, build_.ints({4, -1})}));
  EXPECT_EQ(error_of([&] { run(compiled(graph_), {Tensor::of<float>({2, 2}, {1, 0, 1, 1})}); }),
            "fold: shape 2x3 cannot be reshaped to 4x-1");
}

TEST_F(Compile, AFloatModelSaysHowToQuantiseIt) {
  graph_.add_output("y", build_.add("Relu", {graph_.add_input("x", {kFloat, {2}})}));
  EXPECT_THAT(compiled(graph_).notes, ElementsAre(HasSubstr("vtakit quantize")));
}

}  // namespace
}  // namespace vtakit
