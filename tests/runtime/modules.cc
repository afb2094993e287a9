#include "modules.h"

#include "runtime/loader/processor.h"

namespace vtakit::runtime {
namespace {

Module from_x_to_y(DType dtype, std::vector<Step> steps) {
  const Shape shape{1, 4};
  return {.inputs = {{"x", dtype, shape}},
          .outputs = {{"y", dtype, shape}},
          .functions = {{.slots = {{"x", dtype, shape}, {"y", dtype, shape, Storage::kArena, 0}},
                         .inputs = {0},
                         .outputs = {1},
                         .steps = std::move(steps),
                         .arena_bytes = 64}},
          .code = {.architecture = std::string(kArchitecture),
                   .elf = read_file(VTAKIT_TEST_KERNELS),
                   .kernels = {{"exp_plus_offsets", {"x is too large"}}}}};
}

}  // namespace

Module host_module() { return from_x_to_y(DType::kFloat32, {{Action::kKernel, "exp", 0, {0}, {1}}}); }

Module accelerator_module(const Config& config) {
  Module module = from_x_to_y(DType::kUint8, {{Action::kUpload, "net", 0, {0}, {}},
                                              {Action::kLaunch, "net", 0},
                                              {Action::kDownload, "net", 1, {}, {1}}});
  module.accelerator = {.config = config,
                        .image = Bytes(32, std::byte{7}),
                        .window_bytes = 256,
                        .tensors = {{64, 2, 2}, {128, 2, 2}},
                        .launches = {{.program_address = 0, .instruction_count = 1}}};
  return module;
}

}  // namespace vtakit::runtime
