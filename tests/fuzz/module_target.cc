// Modules: parsing and checks only. Their machine code is trusted, so it is neither linked nor run.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "compiler/vta/stored/manifest.h"
#include "runtime/module/module_file.h"
#include "support/byte_reader.h"
#include "tests/fuzz/mutate.h"
#include "tests/testing/fixtures.h"

namespace vtakit::fuzz {
namespace {

// Where the header's fields lie: docs/runtime.md.
constexpr size_t kChecksumAt = 16;
constexpr size_t kFileBytesAt = 24;
constexpr size_t kManifestOffsetAt = 32;
constexpr size_t kModuleHeaderBytes = 40;

void repair_header(std::string& file) {
  if (file.size() < kModuleHeaderBytes) return;
  const uint64_t file_bytes = file.size();
  std::memcpy(&file[kFileBytesAt], &file_bytes, sizeof file_bytes);
  const uint64_t checksum = XXH64(&file[kFileBytesAt], file.size() - kFileBytesAt, 0);
  std::memcpy(&file[kChecksumAt], &checksum, sizeof checksum);
}

void read_module_input(const std::string& input) {
  std::string file = input;
  // A manifest alone, which is easier to keep as a finding, gets a header.
  if (file.starts_with('{')) {
    const uint64_t fields[] = {runtime::kModuleVersion, 0, 0, kModuleHeaderBytes};
    file.insert(0, "\x89VTAKIT\n" + std::string(as_text(std::as_bytes(std::span(fields)))));
  }
  repair_header(file);
  const runtime::Module module = runtime::parse_module(bytes_of(file));
  runtime::uses_gpu(module);
  for (const runtime::Function& function : module.functions) runtime::to_string(function);
  if (const auto section = module.attachments.find("verify"); section != module.attachments.end())
    stored::parse_manifest(section->second);
}

// The steps that the stored module lacks.
runtime::Module module_with_control_flow() {
  using runtime::Action;
  using runtime::Storage;
  const runtime::Slot trips{"trips", DType::kInt64, {}};
  const runtime::Slot go{"go", DType::kBool, {}};
  const runtime::Slot data{"data", DType::kFloat32, {2}};
  const runtime::Function model{.slots = {trips,
                                          go,
                                          data,
                                          {"w", DType::kFloat32, {2}, Storage::kConstant},
                                          {"on_gpu", DType::kFloat32, {2}, Storage::kArena, 0, true},
                                          {"varying", DType::kFloat32, {runtime::kRunTimeSize}}},
                                .inputs = {0, 1},
                                .outputs = {2},
                                .steps = {{Action::kLoop, "loop", 1, {0, 1, 3}, {2}},
                                          {Action::kIf, "if", 2, {1, 2}, {5}},
                                          {Action::kShape, "shape", 0, {5}, {5}},
                                          {Action::kCopy, "copy", 0, {2}, {4}},
                                          {Action::kGpuKernel, "gpu", 0, {4}, {4}},
                                          {Action::kView, "view", 0, {5}, {2}}},
                                .gpu_arena_bytes = 64};
  const runtime::Function body{.slots = {trips, go, data}, .inputs = {0, 1, 2}, .outputs = {1, 2}};
  const runtime::Function branch{.slots = {data}, .inputs = {0}, .outputs = {0}};
  return {.inputs = {{"trips", DType::kInt64, {}}, {"go", DType::kBool, {}}},
          .outputs = {{"data", DType::kFloat32, {2}}},
          .functions = {model, body, branch, branch},
          .constants = {Tensor(DType::kFloat32, {2})},
          .code = {.architecture = "x86_64", .kernels = {{"kernel", {"it failed"}}}},
          .gpu = {.kernels = {{"kernel", {1, 1, 1}}}}};
}

std::vector<std::string> module_seeds() {
  runtime::Module stored = runtime::read_module(source_dir() / "tests/compatibility/v1/x86_64.vta");
  stored.code.elf.clear();
  return {std::string(as_text(serialize_module(stored))),
          std::string(as_text(serialize_module(module_with_control_flow())))};
}

void mutate_module(std::string& input, Dice& dice) {
  if (input.size() < kModuleHeaderBytes) return;
  const size_t offset =
      std::min<uint64_t>(read_at<uint64_t>(bytes_of(input), kManifestOffsetAt), input.size());
  std::string manifest = input.substr(offset);
  mutate_text(manifest, dice);
  // NOLINTNEXTLINE(readability-suspicious-call-argument): npos is the count here
  input.replace(offset, std::string::npos, manifest);
}

}  // namespace

const Target kModule{"module", read_module_input, module_seeds, mutate_module};

}  // namespace vtakit::fuzz
