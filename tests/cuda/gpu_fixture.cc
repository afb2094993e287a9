#include "gpu_fixture.h"

#include <cstdlib>
#include <iostream>
#include <set>

#include "compiler/host/kernel/scalar.h"
#include "compiler/pipeline/compile.h"
#include "runtime/cuda/gpu.h"
#include "runtime/exec/session.h"
#include "runtime/module/module_file.h"
#include "support/environment.h"
#include "support/process.h"

namespace vtakit {
namespace {

std::string replace_all(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

// One module of the distinct entries, so that the assembler starts once and meets each once.
std::string merged(const std::vector<std::string>& modules) {
  constexpr std::string_view kStart = ".visible .entry gpu";
  std::set<std::string> entries;
  for (const std::string& ptx : modules) {
    for (size_t start = ptx.find(kStart); start != std::string::npos;) {
      const size_t digits = start + kStart.size();
      const std::string number = ptx.substr(digits, ptx.find('(', digits) - digits);
      std::string entry = ptx.substr(start, ptx.find("\n}", start) + 2 - start);
      for (const std::string stem : {"gpu", "$L__BB", "__local_depot"}) {
        const std::string numbered = stem + number;
        const std::string unnumbered = stem + "#";
        entry = replace_all(entry, numbered, unnumbered);
      }
      entries.insert(entry);
      start = ptx.find(kStart, digits);
    }
  }
  std::string text = modules.front().substr(0, modules.front().find(kStart));
  for (int count = 0; const std::string& entry : entries)
    text += replace_all(entry, "#", std::to_string(count++)) + "\n";
  std::cout << entries.size() << " distinct kernels go to ptxas\n";
  return text;
}

void assemble(const std::vector<std::string>& modules) {
  if (modules.empty()) return;
  if (std::string_view(VTAKIT_PTXAS).empty()) {
    ASSERT_NE(variable_or("CI", ""), "true") << "there is no ptxas";
    GTEST_SKIP() << "it passed, but there is no ptxas to assemble its PTX";
  }
  const ScratchDir scratch;
  const std::string text = merged(modules);
  write_file(scratch / "all.ptx", std::as_bytes(std::span(text)));
  for (const std::string architecture : {"sm_75", "sm_90"}) {
    const ProcessResult result =
        run_process({VTAKIT_PTXAS, "--warning-as-error", "--warn-on-spills", "--gpu-name", architecture,
                     scratch / "all.ptx", "-o", scratch / "all.cubin"});
    EXPECT_EQ(result.status, 0) << architecture << ": " << result.err;
  }
}

}  // namespace

void HostEmulated::SetUp() {
  ::setenv(runtime::cuda::kDriverVariable, VTAKIT_CUDA_DOUBLE, 1);
  ledger() = {};
  cuda_double::settings() = {};
}

void HostEmulated::TearDown() {
  EXPECT_EQ(cuda_double::open_handles(), 0);
  assemble(ledger().loaded_ptx);
}

std::vector<cuda_double::LaunchRecord> HostEmulated::launches_of(const runtime::Module& module,
                                                                 const Tensors& inputs) {
  ledger().launches.clear();
  run(module, inputs);
  return ledger().launches;
}

Tensor HostEmulated::random(DType type, const Shape& shape) {
  Tensor tensor(type, shape);
  std::uniform_int_distribution<int64_t> number(is_signed(type) || is_float(type) ? -8 : 0,
                                                type == DType::kBool ? 1 : 8);
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const int64_t value = number(dice_);
    kernel::write_element(type, tensor.bytes().data(), i, {value, static_cast<double>(value) / 8});
  }
  return tensor;
}

void OnGpu::SetUp() {
  HostEmulated::SetUp();
  if (is_emulated()) return;
  ::unsetenv(runtime::cuda::kDriverVariable);
  const runtime::GpuCode none;
  const std::string error = error_of([&] { runtime::Gpu{none}; });
  if (error != "no error") GTEST_SKIP() << error;
}

void OnGpu::TearDown() {
  if (is_emulated()) HostEmulated::TearDown();
}

runtime::Module compile_for_gpu(Graph graph) {
  return runtime::parse_module(
      serialize_module(compile(std::move(graph), {.use_accelerator = false, .use_gpu = true})));
}

Tensors run(const runtime::Module& module, const Tensors& inputs) {
  return runtime::Session(module, {}).run(inputs);
}

int64_t count_steps(const runtime::Module& module, runtime::Action action) {
  int64_t count = 0;
  for (const runtime::Function& function : module.functions)
    count += std::ranges::count(function.steps, action, &runtime::Step::action);
  return count;
}

}  // namespace vtakit
