// Runs the steps of one function for one sample, but for the accelerator's.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/cuda/gpu_stream.h"
#include "runtime/exec/kernel_services.h"
#include "runtime/module/module.h"

namespace vtakit::runtime {

// What a slot holds while its function runs.
struct Operand {
  std::byte* data = nullptr;
  Shape shape;
  // Of memory that was allocated during the run.
  std::optional<Tensor> owner;
  GpuMemory gpu_owner;
};

// What frames that run on one thread share.
struct Host {
  const Module& module;
  std::span<const KernelFunction> kernels;
  KernelServices services;
  // Null for a module that uses no GPU.
  const GpuConstants* gpu_constants = nullptr;
  std::unique_ptr<GpuStream> gpu;
};

class Frame {
 public:
  Frame(Host& host, const Function& function);

  // The memory must last until the outputs have been taken. It is never written.
  void set_input(size_t position, Operand operand) {
    operands_[function_.inputs[position]] = std::move(operand);
  }
  // Of a step on the accelerator, this does only the bookkeeping.
  void execute(size_t step_index);
  std::byte* data(int slot) const { return operands_[slot].data; }
  // Of the model's function: a copy, which outlives the next run.
  Tensor output(size_t position) const;

 private:
  void execute_all();
  void run_kernel(const Step& step);
  void run_shape_function(const Step& step);
  void call_kernel(const Step& step);
  void run_copy(const Step& step);
  void run_if(const Step& step);
  void run_loop(const Step& step);

  void begin_call(const Step& step);
  void append_sizes(int slot);
  Operand allocate(const Slot& slot, const Shape& shape) const;
  // Gives a bound slot new memory.
  std::byte* prepare_output(int slot, const Shape& shape);
  void copy(const Slot& slot, const Operand& from, std::byte* to) const;
  // An output in memory of its own, on its device.
  Operand result(size_t position) const;
  void assign(int slot, const Operand& value);
  void stack(int slot, std::span<const Operand> rows);
  Frame& callee(int function);

  Host& host_;
  const Function& function_;
  Tensor arena_;
  GpuMemory gpu_arena_;
  std::vector<Operand> operands_;
  // For each step, the bound slots that no later step reads.
  std::vector<std::vector<int>> releases_;
  std::map<int, std::unique_ptr<Frame>> callees_;
  // The arguments of a kernel, kept so that a call allocates nothing.
  std::vector<void*> buffers_;
  std::vector<int64_t> sizes_;
};

}  // namespace vtakit::runtime
