#include "runtime/module/module.h"

#include <algorithm>

#include "hardware/isa/encoding.h"

namespace vtakit::runtime {
namespace {

constexpr int64_t kAddressableBytes = int64_t{1} << 32;

template <typename T>
const T& element(const std::vector<T>& list, int64_t index, std::string_view what) {
  require(index >= 0 && index < std::ssize(list), "there is no {} {}", what, index);
  return list[index];
}

void require_inside(int64_t offset, int64_t size_bytes, int64_t room_bytes, std::string_view room) {
  require(offset >= 0 && size_bytes >= 0 && offset <= room_bytes && size_bytes <= room_bytes - offset,
          "{} bytes at {} do not fit the {} of {} bytes", size_bytes, offset, room, room_bytes);
}

void validate_slot(const Module& module, const Function& function, const Slot& slot) {
  Shape smallest = slot.shape;
  std::ranges::replace(smallest, kRunTimeSize, 1);
  element_count(smallest);
  if (slot.storage == Storage::kArena) {
    require_inside(slot.location, slot.size_bytes(),
                   slot.on_gpu ? function.gpu_arena_bytes : function.arena_bytes, "arena");
  } else if (slot.storage == Storage::kConstant) {
    const Tensor& constant = element(module.constants, slot.location, "constant");
    require_inside(0, slot.size_bytes(), std::ssize(constant.bytes()), "constant");
  }
}

void validate_copy(const Accelerator& accelerator, const Step& step, const Slot& slot) {
  require(!slot.on_gpu, "the accelerator cannot reach a tensor on the GPU");
  const DeviceTensor& tensor = element(accelerator.tensors, step.index, "device tensor");
  require(element_count(Shape{tensor.rows, tensor.row_bytes}) == slot.size_bytes(),
          "{} rows of {} bytes are not the {} bytes of the host's tensor", tensor.rows, tensor.row_bytes,
          slot.size_bytes());
  require_inside(tensor.address, slot.size_bytes() * accelerator.config.batch(), accelerator.window_bytes,
                 "device window");
}

void validate_step(const Module& module, size_t caller, const Step& step) {
  const size_t inputs = step.inputs.size();
  const size_t outputs = step.outputs.size();
  const auto require_operands = [&](size_t wanted_inputs, size_t wanted_outputs) {
    require(inputs == wanted_inputs && outputs == wanted_outputs,
            "it has {} inputs and {} outputs, not {} and {}", inputs, outputs, wanted_inputs, wanted_outputs);
  };
  const auto callee = [&](int64_t index) -> const Function& {
    require(index > static_cast<int64_t>(caller), "it calls function {}, which is no later one", index);
    return element(module.functions, index, "function");
  };
  const std::vector<Slot>& slots = module.functions[caller].slots;
  const bool on_accelerator = step.action >= Action::kUpload && step.action <= Action::kDownload;
  require(caller == 0 || !on_accelerator, "only the first function may use the accelerator");
  switch (step.action) {
    case Action::kKernel:
    case Action::kShape:
    case Action::kGpuKernel:
    case Action::kGpuShape: element(module.code.kernels, step.index, "kernel"); break;
    case Action::kView:
    case Action::kCopy:
      require_operands(1, 1);
      require(
          (slots[step.inputs[0]].on_gpu != slots[step.outputs[0]].on_gpu) == (step.action == Action::kCopy),
          "a copy, and nothing else, must lead from one device to the other");
      break;
    case Action::kUpload:
      require_operands(1, 0);
      validate_copy(module.accelerator, step, slots[step.inputs[0]]);
      break;
    case Action::kLaunch: element(module.accelerator.launches, step.index, "launch"); break;
    case Action::kDownload:
      require_operands(0, 1);
      validate_copy(module.accelerator, step, slots[step.outputs[0]]);
      break;
    case Action::kIf:
      for (const int64_t index : {int64_t{step.index}, int64_t{step.index} + 1}) {
        require_operands(callee(index).inputs.size() + 1, callee(index).outputs.size());
      }
      break;
    case Action::kLoop:
    case Action::kScan:
      require_operands(callee(step.index).inputs.size(), callee(step.index).outputs.size() - 1);
      require(step.scan_outputs >= 0 && step.scan_outputs <= std::ssize(step.outputs),
              "{} of its {} outputs cannot be scan outputs", step.scan_outputs, outputs);
      require(inputs >= outputs - step.scan_outputs + 2, "its {} inputs cannot start {} carried values",
              inputs, outputs - step.scan_outputs);
      break;
  }
}

void validate_function(const Module& module, size_t index) {
  const Function& function = module.functions[index];
  require(function.arena_bytes >= 0 && function.gpu_arena_bytes >= 0, "its arena has a negative size");
  std::vector<bool> has_address;
  for (const Slot& slot : function.slots) {
    validate_slot(module, function, slot);
    has_address.push_back(slot.storage != Storage::kBound);
  }
  const auto write = [&](int slot) {
    require(element(function.slots, slot, "tensor").storage != Storage::kConstant, "%{} is a constant", slot);
    has_address[slot] = true;
  };
  const auto read = [&](int slot) {
    element(function.slots, slot, "tensor");
    require(has_address[slot], "%{} is read before it is written", slot);
  };
  std::ranges::for_each(function.inputs, write);
  for (const Step& step : function.steps) {
    with_context(step.name, [&] {
      std::ranges::for_each(step.inputs, read);
      std::ranges::for_each(step.outputs, write);
      validate_step(module, index, step);
    });
  }
  std::ranges::for_each(function.outputs, read);
}

void validate_ports(const std::vector<Port>& ports, const Function& model, const std::vector<int>& slots) {
  const auto agree = [&](const Port& port, int slot) {
    return port.dtype == model.slots[slot].dtype && port.shape == model.slots[slot].shape &&
           !model.slots[slot].on_gpu;
  };
  require(std::ranges::equal(ports, slots, agree),
          "the model's inputs or outputs are not its first function's");
}

}  // namespace

bool uses_gpu(const Module& module) {
  return std::ranges::any_of(module.functions, [](const Function& function) {
    return std::ranges::any_of(function.slots, &Slot::on_gpu) ||
           std::ranges::any_of(function.steps,
                               [](const Step& step) { return step.action >= Action::kGpuKernel; });
  });
}

void validate(const Module& module) {
  for (const GpuKernel& kernel : module.gpu.kernels)
    require(kernel.block.size() == 3, "the block of {} has {} axes", kernel.symbol, kernel.block.size());
  const Accelerator& accelerator = module.accelerator;
  require_inside(0, std::ssize(accelerator.image), accelerator.window_bytes, "device window");
  require(accelerator.window_bytes <= kAddressableBytes,
          "its device window of {} bytes is past the limit of {}", accelerator.window_bytes,
          kAddressableBytes);
  const int64_t instruction_bytes = Encoding(accelerator.config).instruction_bytes();
  for (const Launch& launch : accelerator.launches) {
    require(launch.instruction_count >= 0 && launch.instruction_count <= kAddressableBytes,
            "a launch has {} instructions", launch.instruction_count);
    require_inside(launch.program_address, launch.instruction_count * instruction_bytes,
                   std::ssize(accelerator.image), "image");
  }
  for (size_t index = 0; index < module.functions.size(); ++index) {
    with_context(fmt::format("function {}", index), [&] { validate_function(module, index); });
  }
  const Function& model = element(module.functions, 0, "function");
  validate_ports(module.inputs, model, model.inputs);
  validate_ports(module.outputs, model, model.outputs);
}

}  // namespace vtakit::runtime
