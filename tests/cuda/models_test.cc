// Whole models, in this process and through the programs.
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "../placement/net.h"
#include "compiler/pipeline/compile.h"
#include "compiler/pipeline/specialize.h"
#include "driver/sim_device.h"
#include "gpu_fixture.h"
#include "runtime/cuda/cuda_driver.h"
#include "runtime/exec/session.h"
#include "support/formats/json.h"
#include "support/formats/npy.h"
#include "support/process.h"
#include "tests/testing/model_folder.h"

namespace vtakit {
namespace {

using runtime::Action;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

class Models : public OnGpu {
 protected:
  static ProcessResult start(const std::string& program, Texts words) {
    words.insert(words.begin(), built_program(program));
    return run_process(words);
  }

  Json report_of(Texts words) const {
    words.insert(words.end(), {"--report", scratch_ / "report.json"});
    const ProcessResult result = start("vtakit", words);
    require(result.status == 0, "{}", result.err);
    return read_json_file(scratch_ / "report.json");
  }

  ScratchDir scratch_;
};

TEST_P(Models, LighterGlueMeetsItsBoundAndCopiesOnlyWhatEntersAndLeaves) {
  SKIP_WITHOUT_SHARED_DIR();
  const std::filesystem::path folder = shared_dir() / "models/lighterglue_f32";
  Tensors inputs;
  for (const int k : {0, 1, 2, 3}) inputs.push_back(read_npy(folder / fmt::format("input_{}.npy", k)));
  const runtime::Module module = compile_for_gpu(import_for(read_model(folder / "model.onnx"), inputs));
  EXPECT_EQ(count_steps(module, Action::kKernel), 0);

  runtime::Session session(module, {});
  ledger().uploads.clear();  // The weights.
  const Tensors outputs = session.run(inputs);
  for (const int k : {0, 1})
    EXPECT_LE(relative_error(outputs.at(k), read_npy(folder / fmt::format("expected_{}.npy", k))), 0.001);
  if (!is_emulated()) return;
  EXPECT_THAT(ledger().uploads, SizeIs(inputs.size()));
  // The number of matches, which the host needs for the grids that follow, and then the outputs.
  EXPECT_THAT(ledger().downloads, ElementsAre(8, outputs[0].bytes().size(), outputs[1].bytes().size()));
  for (const cuda_double::LaunchRecord& launch : ledger().launches) {
    if (launch.threads() == 1) {
      EXPECT_LT(launch.most_instructions, 50) << "only work on a scalar may take one thread";
    }
  }
}

TEST_P(Models, FromTheAcceleratorToTheGpuAndBackTakesACopyForEachChange) {
  placement::Net net;
  const ValueId first = net.quantized(net.conv(net.input({1, 8, 12, 12}), 40, 3));
  net.output(net.quantized(net.conv(net.layer("LogSoftmax", {first}, {{"axis", 1}}), 8, 3)));
  const auto run_on = [&](const runtime::Module& module) {
    runtime::Session session(module,
                             {.open_device = [&] { return open_sim_device(module.accelerator.config); }});
    ledger().uploads.clear();
    return session.run(net.inputs()).at(0);
  };
  const runtime::Module module = compile(net.graph(), {.use_gpu = true});
  Texts route{"host"};
  for (const runtime::Layer& layer : module.layers) {
    if (name_of(layer.device) != route.back()) route.push_back(name_of(layer.device));
  }
  route.emplace_back("host");
  EXPECT_THAT(route, ElementsAre("host", "cuda", "vta", "cuda", "vta", "cuda", "host"));

  const Tensor found = run_on(module);
  if (is_emulated()) {
    EXPECT_EQ(ledger().uploads.size() + ledger().downloads.size(), route.size() - 1);
  }
  EXPECT_LE(relative_error(found, run_on(compile(net.graph(), {.use_accelerator = false}))), 0.10);
  EXPECT_LE(relative_error(found, run_on(compile(net.graph()))), 0.01);
}

TEST_P(Models, TheCommandLineRunsAWholeModelOnTheGpu) {
  SKIP_WITHOUT_SHARED_DIR();
  for (const auto& [name, bound] : {std::pair("vad_lstm_f32", 0.001), {"kws_int8", 0.10}}) {
    const ModelFolder folder(name);
    const Json report = report_of(
        folder.with_inputs({"run", folder.model(), "--device", "cuda", "--output", scratch_ / name}));
    EXPECT_LE(folder.error_of_outputs(scratch_ / name), bound) << name;
    EXPECT_EQ(report.at("device"), "cuda");
    EXPECT_EQ(report.at("gpu").get<std::string>().starts_with("host-emulated"), is_emulated());
    for (const Json& layer : report.at("layers")) EXPECT_EQ(layer.at("device"), "cuda") << layer;
  }
}

TEST_P(Models, AModuleCompilesWithoutADriverAndRunsInEveryProgram) {
  const std::filesystem::path example = source_dir() / "examples/fashion_mnist";
  const std::string module = scratch_ / "model.vta";
  const std::string images = example / "images.npy";
  const auto without_driver = [](Texts words) {
    words.insert(words.begin(),
                 {"env", fmt::format("{}=/nowhere/libcuda.so.1", runtime::cuda::kDriverVariable),
                  built_program("vtakit")});
    return run_process(words);
  };
  EXPECT_THAT(without_driver({"compile", example / "model.onnx", "-o", module, "--fallback", "cuda"}).out,
              HasSubstr("PTX for sm_75"));
  const ProcessResult refused = without_driver({"run", module, "--input", images});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, testing::AllOf(HasSubstr("there is no CUDA driver"), HasSubstr("--fallback cpu")));
  EXPECT_THAT(start("vtakit", {"run", module, "--input", images, "--device", "cuda"}).err,
              HasSubstr("compiled for the accelerator"));
  EXPECT_EQ(start("vtakit", {"run", example / "model.onnx", "--device", "cpu", "--fallback", "cuda"}).status,
            2);
  ledger().loaded_ptx.push_back(start("vtakit", {"inspect", module, "--ptx"}).out);

  report_of({"run", example / "model.onnx", "--input", images, "--output", scratch_ / "cpu"});
  report_of({"run", module, "--input", images, "--output", scratch_ / "gpu"});
  EXPECT_EQ(start("vtakit-run", {module, "--input", images, "--output", scratch_ / "runner"}).status, 0);
  EXPECT_THAT(start("vtakit-run", {module, "--device", "cuda"}).err,
              HasSubstr("compiled for the accelerator"));
  EXPECT_LE(relative_error(read_npy(scratch_ / "gpu/output_0.npy"), read_npy(scratch_ / "cpu/output_0.npy")),
            1e-6);
  EXPECT_EQ(read_file(scratch_ / "runner/output_0.npy"), read_file(scratch_ / "gpu/output_0.npy"));
}

RUN_EMULATED_AND_ON_A_REAL_GPU(Models);

}  // namespace
}  // namespace vtakit
