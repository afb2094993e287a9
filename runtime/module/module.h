// A compiled model: all that running it takes. module_file.h stores it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "hardware/config/config.h"
#include "runtime/module/function.h"
#include "runtime/module/layer.h"
#include "support/files.h"

namespace vtakit::runtime {

// One of the model's inputs or outputs, for one sample.
struct Port {
  std::string name;
  DType dtype = DType::kFloat32;
  Shape shape;
  // Its first axis is time, say, and not a list of samples. More rows are then not more samples.
  bool rows_interact = false;
};

struct Kernel {
  std::string symbol;
  std::vector<std::string> failures;  // What its statuses from 1 up mean.
};

struct Code {
  std::string architecture;           // "x86_64", "aarch64" or "armv7"
  std::vector<std::string> features;  // What the processor must have beyond that baseline.
  Bytes elf;
  std::vector<Kernel> kernels;
};

// A function of the PTX.
struct GpuKernel {
  std::string symbol;
  std::vector<int> block;  // Threads along x, y and z.
  std::vector<std::string> failures;
};

struct GpuCode {
  Bytes ptx;
  std::vector<GpuKernel> kernels;
};

// Samples interleave in device memory: row r of sample b lies at address + (r * batch + b) * row_bytes.
struct DeviceTensor {
  int64_t address = 0;
  int64_t rows = 0;
  int64_t row_bytes = 0;
};

struct Launch {
  int64_t program_address = 0;
  int64_t instruction_count = 0;
  int64_t cycles = 0;  // The timing model's.
};

// Addresses count bytes from the start of one device allocation, the window.
struct Accelerator {
  Config config;
  Bytes image;  // Weights and instructions. They lie at address 0, and no launch writes to them.
  int64_t window_bytes = 0;
  std::vector<DeviceTensor> tensors;
  std::vector<Launch> launches;
};

struct Module {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  // The first is the model, and alone uses the accelerator. A function calls only those after it.
  std::vector<Function> functions;
  std::vector<Tensor> constants;
  Code code;
  Accelerator accelerator;
  std::vector<Layer> layers;
  std::vector<std::string> notes;  // What the compiler has to tell the user.
  // What tools store along with a module, by name. The runtime does not look inside.
  std::map<std::string, Bytes> attachments;
  GpuCode gpu;
};

// Whether running it takes a GPU.
bool uses_gpu(const Module& module);

// Fails unless every index, size and address in the module is in range, and every step has its operands.
void validate(const Module& module);

}  // namespace vtakit::runtime
