// What a module does: lists of steps over tensors whose places were planned at compile time.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "support/tensor.h"

namespace vtakit::runtime {

// Stands in a shape for a size that is known only when the function runs.
inline constexpr int64_t kRunTimeSize = -1;

enum class Storage : uint8_t {
  kArena,     // At byte `location` of the function's arena. Views of one tensor share a location.
  kConstant,  // In Module::constants[location].
  kBound,     // Wherever the run puts it: an argument, a tensor of run-time size, or a view of either.
};
inline constexpr std::array<std::string_view, 3> kStorageNames{"arena", "constant", "bound"};

// A tensor in the memory of the host or of the GPU. Each has an arena, and copies of the constants it reads.
struct Slot {
  std::string name;
  DType dtype = DType::kFloat32;
  Shape shape;
  Storage storage = Storage::kBound;
  int64_t location = 0;
  bool on_gpu = false;

  bool is_static() const;
  // Of a static slot.
  int64_t size_bytes() const { return element_count(shape) * size_of(dtype); }
};

// Each says what Step::index selects.
enum class Action : uint8_t {
  kKernel,    // Runs Code::kernels[index], which writes the outputs in place.
  kShape,     // Runs Code::kernels[index], which gives the outputs' run-time sizes.
  kView,      // Binds the output to the input's bytes.
  kUpload,    // Copies the input to Accelerator::tensors[index].
  kLaunch,    // Runs Accelerator::launches[index], for all the samples of a hardware batch at once.
  kDownload,  // Copies Accelerator::tensors[index] to the output.
  kIf,        // (condition, arguments...): calls Module::functions[index] or, if false, the one after it.
  kLoop,  // (trips, condition, carried..., arguments...) -> (carried...): repeats Module::functions[index],
          // which maps (iteration, condition, carried..., arguments...) to (condition, carried...).
  kScan,  // As kLoop, but the body's last Step::scan_outputs outputs are rows, which the step's last outputs
          // stack.
  kGpuKernel,  // As kKernel, for code that launches on the GPU.
  kGpuShape,   // As kShape, likewise.
  kCopy,       // Copies the input to the output, from the host to the GPU or back.
};
inline constexpr std::array<std::string_view, 12> kActionNames{"kernel", "shape",      "view",      "upload",
                                                               "launch", "download",   "if",        "loop",
                                                               "scan",   "gpu_kernel", "gpu_shape", "copy"};

constexpr bool is_loop(Action action) { return action == Action::kLoop || action == Action::kScan; }

struct Step {
  Action action = Action::kKernel;
  std::string name;  // The model's layer, for messages.
  int index = 0;
  std::vector<int> inputs;  // Positions among the function's slots.
  std::vector<int> outputs;
  int scan_outputs = 0;
};

struct Function {
  std::vector<Slot> slots;
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<Step> steps;
  int64_t arena_bytes = 0;
  int64_t peak_live_bytes = 0;  // The least that any arena could hold these steps in.
  int64_t gpu_arena_bytes = 0;
};

// "float32[1x3x?]"
std::string format_type(DType dtype, const Shape& shape);
// The memory plan, then a line for each step.
std::string to_string(const Function& function);

}  // namespace vtakit::runtime
