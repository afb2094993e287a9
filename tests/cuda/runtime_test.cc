// Where tensors live and when they move, and what happens when the GPU or the data is at fault.
#include <cstdlib>

#include "compiler/pipeline/compile.h"
#include "gpu_fixture.h"
#include "runtime/cuda/cuda_driver.h"
#include "runtime/exec/session.h"
#include "runtime/module/module_file.h"
#include "support/byte_reader.h"

namespace vtakit {
namespace {

using runtime::Action;
using runtime::Module;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<double> values_of(const Tensor& tensor) {
  std::vector<double> values;
  for (int64_t i = 0; i < tensor.count(); ++i) values.push_back(tensor.as_double(i));
  return values;
}

// y = -(x * weights), of 2 and then 3 elements.
Graph dense() {
  Graph graph;
  Builder build(graph);
  const ValueId weights = build.constant(Tensor::of<float>({2, 3}, {1, 2, 3, 4, 5, 6}));
  const ValueId product =
      build.named("dense").add("MatMul", {graph.add_input("x", {kFloat, {1, 2}}), weights});
  graph.add_output("y", build.named("negate").add("Neg", {product}));
  return graph;
}
const Tensors kDenseInput{Tensor::of<float>({1, 2}, {1, 10})};

// The total of two elements of a table.
Graph lookup() {
  Graph graph;
  Builder build(graph);
  const ValueId table = graph.add_input("table", {kFloat, {3}});
  const ValueId found =
      build.named("lookup").add("Gather", {table, graph.add_input("i", {DType::kInt64, {2}})});
  graph.add_output("y", build.named("total").add("ReduceSum", {found}));
  return graph;
}

// Doubles its input `trips` times.
Graph doubling() {
  const TensorType number{DType::kInt64, {}};
  Graph body;
  body.add_input("iteration", number);
  const ValueId condition = body.add_input("condition", {DType::kBool, {}});
  const ValueId x = body.add_input("x", {kFloat, {1000}});
  body.outputs = {condition, Builder(body).add("Add", {x, x})};
  Graph graph;
  Builder build(graph);
  const std::vector<ValueId> inputs{graph.add_input("trips", number), build.scalar(DType::kBool, 1),
                                    graph.add_input("x", {kFloat, {1000}})};
  graph.add_output("y", build.add({.op = "Loop", .inputs = inputs, .subgraphs = {body}}, 1)[0]);
  return graph;
}

class Runtime : public OnGpu {};

TEST_P(Runtime, AnIndexOutOfRangeNamesItsLayerAndItsNumberAndTheSessionGoesOn) {
  const Module module = compile_for_gpu(lookup());
  runtime::Session session(module, {});
  const auto total = [&](int64_t index) {
    return session.run(Tensors{Tensor::of<float>({3}, {1, 2, 4}), Tensor::of<int64_t>({2}, {0, index})})
        .at(0)
        .as_double(0);
  };
  EXPECT_EQ(error_of([&] { total(1'000'000'000'000); }),
            "lookup: index 1000000000000 is out of range for an axis of size 3");
  EXPECT_EQ(total(-1), 5);
  EXPECT_EQ(error_of([&] { total(-4); }), "lookup: index -4 is out of range for an axis of size 3");
}

TEST_P(Runtime, ThreadsTakeSamplesEachOnAStreamOfItsOwn) {
  const Module module = compile_for_gpu(dense());
  const Tensor x = random(kFloat, {64, 2});
  const Tensor y = runtime::Session(module, {.threads = 4}).run(Tensors{x}).at(0);
  for (int64_t sample = 0; sample < 64; ++sample)
    EXPECT_EQ(y.as_double(3 * sample + 2), -3 * x.as_double(2 * sample) - 6 * x.as_double(2 * sample + 1));
}

TEST_P(Runtime, WhatHasNoGpuFormRunsOnTheCpuAndSaysWhy) {
  Graph graph;
  Builder build(graph);
  const ValueId negated = build.named("negate").add("Neg", {graph.add_input("x", {kFloat, {3}})});
  const ValueId sums = build.named("scan").add("CumSum", {negated, build.scalar(DType::kInt64, 0)});
  const ValueId rest = build.named("rest").add("Mod", {sums, build.scalar(kFloat, 4)}, {{"fmod", 1}});
  graph.add_output("y", build.named("size").add("Abs", {rest}));
  const Module module = compile_for_gpu(graph);
  std::vector<std::string> rows;
  for (const runtime::Layer& layer : module.layers)
    rows.push_back(name_of(layer.device) + ": " + layer.reason);
  EXPECT_THAT(
      rows,
      ElementsAre("cuda: the device is cuda", HasSubstr("cpu: not on the GPU: its steps follow one another"),
                  "cpu: not on the GPU: the GPU back end has no float32 fmod", "cuda: the device is cuda"));
  EXPECT_EQ(count_steps(module, Action::kCopy), 4);
  EXPECT_THAT(values_of(run(module, {Tensor::of<float>({3}, {1, 2, 3})}).at(0)), ElementsAre(1, 3, 2));
}

TEST_P(Runtime, ALayerWithMoreInputsThanALaunchCanTakeRunsOnTheCpu) {
  Graph graph;
  std::vector<ValueId> terms;
  for (int count = 0; count < 510; ++count)
    terms.push_back(graph.add_input(std::to_string(count), {kFloat, {1}}));
  graph.add_output("y", Builder(graph).add("Sum", terms));
  const Module module = compile_for_gpu(graph);
  EXPECT_THAT(module.layers.at(0).reason, HasSubstr("511 arguments"));
  EXPECT_EQ(run(module, Tensors(510, Tensor::of<float>({1}, {2}))).at(0).as_double(0), 1020);
}

RUN_EMULATED_AND_ON_A_REAL_GPU(Runtime);

using HostEmulatedRuntime = HostEmulated;

TEST_F(HostEmulatedRuntime, WeightsAreUploadedOnceAndMemoryUseStaysFlat) {
  Graph graph = dense();
  graph.add_output("places", Builder(graph).add("NonZero", {graph.outputs[0]}));
  const Module module = compile_for_gpu(graph);
  runtime::Session session(module, {});
  EXPECT_THAT(ledger().uploads, ElementsAre(24));
  EXPECT_THAT(values_of(session.run(kDenseInput).at(0)), ElementsAre(-41, -52, -63));
  const int64_t allocations = ledger().allocations;
  ledger().uploads.clear();
  for (int count = 0; count < 3; ++count) session.run(kDenseInput);
  EXPECT_THAT(ledger().uploads, ElementsAre(8, 8, 8));
  EXPECT_EQ(ledger().allocations, allocations);
}

TEST_F(HostEmulatedRuntime, WhatALoopCarriesStaysOnTheGpu) {
  const Tensor x = random(kFloat, {1000});
  const Tensor y = run(compile_for_gpu(doubling()), {Tensor::of<int64_t>({}, {10}), x}).at(0);
  EXPECT_EQ(y.as_double(999), 1024 * x.as_double(999));
  EXPECT_THAT(ledger().uploads, ElementsAre(4000));
  EXPECT_THAT(ledger().downloads, ElementsAre(4000));
}

TEST_F(HostEmulatedRuntime, AMissingCopyFails) {
  const Module module = compile_for_gpu(dense());
  const auto expected = ElementsAre(-41, -52, -63);
  ASSERT_THAT(values_of(run(module, kDenseInput).at(0)), expected);
  const std::vector<runtime::Step>& steps = module.functions[0].steps;
  for (const size_t copy : {size_t{0}, steps.size() - 1}) {
    ASSERT_EQ(steps[copy].action, Action::kCopy);
    Module dropped = module;
    dropped.functions[0].steps.erase(dropped.functions[0].steps.begin() + copy);
    EXPECT_THAT(values_of(run(dropped, kDenseInput).at(0)), testing::Not(expected));
  }
  Module reads_the_host = module;
  reads_the_host.functions[0].steps[1].inputs[0] = steps[0].inputs[0];
  EXPECT_THAT(error_of([&] { run(reads_the_host, kDenseInput); }),
              HasSubstr("not an address in the GPU's memory"));
  Module reads_the_gpu = module;
  reads_the_gpu.functions[0].steps.back().action = Action::kView;
  EXPECT_DEATH(run(reads_the_gpu, kDenseInput), "");
}

TEST_F(HostEmulatedRuntime, AnyCallThatFailsIsNamedAndLeaksNothing) {
  const Module module = compile_for_gpu(doubling());
  const Tensors inputs{Tensor::of<int64_t>({}, {1}), Tensor(kFloat, {1000})};
  run(module, inputs);
  // The last call is a destructor's, which has nobody to tell.
  const int64_t calls = ledger().calls - 1;
  int64_t unnoticed = 0;
  for (int64_t call = 0; call < calls; ++call) {
    cuda_double::settings().failing_call = ledger().calls + call;
    const std::string error = error_of([&] { run(module, inputs); });
    if (error == "no error") ++unnoticed;
    if (error != "no error") {
      EXPECT_THAT(error, testing::ContainsRegex("cu[A-Za-z0-9_]+ failed with CUDA_ERROR_UNKNOWN"));
    }
    EXPECT_EQ(cuda_double::open_handles(), 0) << error;
  }
  EXPECT_GE(calls, 25);
  EXPECT_EQ(unnoticed, 1) << "only the destructor of the stream that uploads the constants";
}

TEST_F(HostEmulatedRuntime, WithoutAFitGpuTheErrorNamesTheWayOut) {
  const Module module = compile_for_gpu(dense());
  const auto complaint = [&](const cuda_double::Settings& settings) {
    cuda_double::settings() = settings;
    return error_of([&] { run(module, kDenseInput); });
  };
  const auto way_out = HasSubstr("--fallback cpu");
  EXPECT_THAT(complaint({.devices = 0}), AllOf(HasSubstr("CUDA_ERROR_NO_DEVICE"), way_out));
  EXPECT_THAT(complaint({.compute_capability = 61}),
              AllOf(HasSubstr("capability 6.1, and the code needs 7.5"), way_out));
  EXPECT_THAT(complaint({.memory_bytes = 300}), AllOf(HasSubstr("the model needs 256"), way_out));
  ::setenv(runtime::cuda::kDriverVariable, "/nowhere/libcuda.so.1", 1);
  EXPECT_THAT(complaint({}), AllOf(HasSubstr("there is no CUDA driver"), way_out));
  ::setenv(runtime::cuda::kDriverVariable, "libm.so.6", 1);
  EXPECT_THAT(complaint({}), AllOf(HasSubstr("the CUDA driver lacks cu"), way_out));
}

TEST(GpuModules, AreTheSameBytesEachTimeAndOthersHaveNoneOfTheirKeys) {
  EXPECT_EQ(serialize_module(compile_for_gpu(lookup())), serialize_module(compile_for_gpu(lookup())));
  EXPECT_THAT(std::string(as_text(serialize_module(compile(dense())))), testing::Not(HasSubstr("gpu")));
}

TEST(GpuModules, APinKeepsALayerOnTheCpu) {
  const Module module = compile(dense(), {.placement = {.pins = {{"dense", "cpu"}}}, .use_gpu = true});
  EXPECT_EQ(module.layers.at(0).device, runtime::DeviceKind::kCpu);
  EXPECT_EQ(module.layers.at(1).device, runtime::DeviceKind::kCuda);
}

}  // namespace
}  // namespace vtakit
