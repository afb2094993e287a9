#include "runtime/exec/frame.h"

#include <algorithm>

#include "support/integers.h"
#include "support/placeholders.h"

namespace vtakit::runtime {
namespace {

std::vector<std::vector<int>> plan_releases(const Function& function) {
  std::vector<std::vector<int>> releases(function.steps.size());
  std::vector<bool> used_later(function.slots.size());
  // A loop sets most of its body's inputs only once.
  for (const int slot : function.inputs) used_later[slot] = true;
  for (const int slot : function.outputs) used_later[slot] = true;
  for (size_t index = function.steps.size(); index-- > 0;) {
    const auto use = [&](int slot) {
      if (!used_later[slot] && function.slots[slot].storage == Storage::kBound)
        releases[index].push_back(slot);
      used_later[slot] = true;
    };
    std::ranges::for_each(function.steps[index].inputs, use);
    std::ranges::for_each(function.steps[index].outputs, use);
  }
  return releases;
}

// A caller's tensor may hold any byte, which a C++ bool may not.
bool is_true(const Operand& condition) { return *condition.data != std::byte{0}; }

int64_t bytes_of(const Slot& slot, const Shape& shape) { return element_count(shape) * size_of(slot.dtype); }

void require_shape(const Slot& slot, const Shape& shape) {
  const auto fits = [](int64_t wanted, int64_t size) { return wanted == kRunTimeSize || wanted == size; };
  if (!std::ranges::equal(slot.shape, shape, fits))
    fail("a result has shape {}, but {} is expected", format_shape(shape),
         format_type(slot.dtype, slot.shape));
}

bool runs_on_gpu(const Step& step) {
  return step.action == Action::kGpuKernel || step.action == Action::kGpuShape;
}

}  // namespace

Frame::Frame(Host& host, const Function& function)
    : host_(host),
      function_(function),
      arena_(DType::kUint64, {ceil_div(function.arena_bytes, 8)}),
      gpu_arena_(host.gpu ? host.gpu->allocate(function.gpu_arena_bytes) : nullptr),
      releases_(plan_releases(function)) {
  for (const Slot& slot : function.slots) {
    Operand& operand = operands_.emplace_back(Operand{.shape = slot.shape});
    if (slot.storage == Storage::kArena)
      operand.data = (slot.on_gpu ? gpu_arena_.get() : arena_.bytes().data()) + slot.location;
    if (slot.storage == Storage::kConstant) {
      operand.data = slot.on_gpu
                         ? host.gpu_constants->data(slot.location)
                         : const_cast<std::byte*>(host.module.constants[slot.location].bytes().data());
    }
  }
}

void Frame::execute(size_t step_index) {
  const Step& step = function_.steps[step_index];
  with_context(step.name, [&] {
    switch (step.action) {
      case Action::kKernel:
      case Action::kGpuKernel: return run_kernel(step);
      case Action::kShape:
      case Action::kGpuShape: return run_shape_function(step);
      case Action::kCopy: return run_copy(step);
      case Action::kView:
        operands_[step.outputs[0]].data = operands_[step.inputs[0]].data;
        operands_[step.outputs[0]].owner = operands_[step.inputs[0]].owner;
        operands_[step.outputs[0]].gpu_owner = operands_[step.inputs[0]].gpu_owner;
        return;
      case Action::kIf: return run_if(step);
      case Action::kLoop:
      case Action::kScan: return run_loop(step);
      case Action::kUpload:
      case Action::kLaunch:
      case Action::kDownload: return;
    }
  });
  for (const int slot : releases_[step_index]) {
    operands_[slot].owner.reset();
    operands_[slot].gpu_owner.reset();
  }
}

Tensor Frame::output(size_t position) const {
  const Operand operand = result(position);
  return operand.owner->reshaped(operand.shape);
}

void Frame::execute_all() {
  for (size_t index = 0; index < function_.steps.size(); ++index) execute(index);
}

void Frame::run_kernel(const Step& step) {
  begin_call(step);
  for (const int slot : step.outputs) {
    buffers_.push_back(prepare_output(slot, operands_[slot].shape));
    append_sizes(slot);
  }
  call_kernel(step);
}

void Frame::run_shape_function(const Step& step) {
  std::vector<int64_t*> unknowns;
  for (const int slot : step.outputs) {
    const Shape& declared = function_.slots[slot].shape;
    for (size_t axis = 0; axis < declared.size(); ++axis) {
      if (declared[axis] == kRunTimeSize) unknowns.push_back(&operands_[slot].shape[axis]);
    }
  }
  std::vector<int64_t> results(unknowns.size());
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(results));
  const GpuMemory on_gpu = runs_on_gpu(step) ? host_.gpu->allocate(std::ssize(bytes)) : nullptr;
  begin_call(step);
  buffers_.push_back(on_gpu ? on_gpu.get() : bytes.data());
  call_kernel(step);
  if (on_gpu) host_.gpu->download(bytes.data(), on_gpu.get(), std::ssize(bytes));
  for (size_t i = 0; i < results.size(); ++i) *unknowns[i] = results[i];
  for (const int slot : step.outputs) element_count(operands_[slot].shape);  // Enforces the limits.
}

void Frame::call_kernel(const Step& step) {
  const KernelFunction kernel = host_.kernels[step.index];
  const int32_t status = runs_on_gpu(step)
                             ? host_.gpu->call(kernel, buffers_.data(), sizes_.data(), step.name)
                             : host_.services.call(kernel, buffers_.data(), sizes_.data());
  if (status == 0) return;
  if (status == kKernelOutOfMemory) fail("out of memory");
  fail("{}", fill_placeholders(
                 host_.module.code.kernels[step.index].failures.at(status - 1),
                 runs_on_gpu(step) ? host_.gpu->failure_numbers() : host_.services.failure_numbers()));
}

void Frame::run_copy(const Step& step) {
  const Operand& from = operands_[step.inputs[0]];
  const Slot& target = function_.slots[step.outputs[0]];
  std::byte* to = prepare_output(step.outputs[0], from.shape);
  if (target.on_gpu) {
    host_.gpu->upload(to, from.data, bytes_of(target, from.shape));
  } else {
    host_.gpu->download(to, from.data, bytes_of(target, from.shape));
  }
}

void Frame::run_if(const Step& step) {
  Frame& branch = callee(step.index + (is_true(operands_[step.inputs[0]]) ? 0 : 1));
  for (size_t i = 1; i < step.inputs.size(); ++i) branch.set_input(i - 1, operands_[step.inputs[i]]);
  branch.execute_all();
  for (size_t i = 0; i < step.outputs.size(); ++i) assign(step.outputs[i], branch.result(i));
}

void Frame::run_loop(const Step& step) {
  Frame& body = callee(step.index);
  const int64_t trips = *reinterpret_cast<const int64_t*>(operands_[step.inputs[0]].data);
  int64_t iteration = 0;
  body.set_input(0, {.data = reinterpret_cast<std::byte*>(&iteration)});
  for (size_t i = 1; i < step.inputs.size(); ++i) body.set_input(i, operands_[step.inputs[i]]);

  // The condition, then the carried values. The body's outputs may be its inputs, so take all before setting
  // any.
  std::vector<Operand> state;
  const size_t carried = step.outputs.size() - step.scan_outputs;
  std::vector<std::vector<Operand>> rows(step.scan_outputs);
  for (size_t i = 0; i <= carried; ++i) state.push_back(operands_[step.inputs[i + 1]]);
  for (; iteration < trips && is_true(state[0]); ++iteration) {
    for (size_t i = 0; i < state.size(); ++i) body.set_input(i + 1, state[i]);
    body.execute_all();
    for (size_t i = 0; i < state.size(); ++i) state[i] = body.result(i);
    for (size_t i = 0; i < rows.size(); ++i) rows[i].push_back(body.result(state.size() + i));
  }
  for (size_t i = 0; i < carried; ++i) assign(step.outputs[i], state[i + 1]);
  for (size_t i = 0; i < rows.size(); ++i) stack(step.outputs[carried + i], rows[i]);
}

void Frame::stack(int slot, std::span<const Operand> rows) {
  const Slot& declared = function_.slots[slot];
  Shape shape = declared.shape;
  std::ranges::replace(shape, kRunTimeSize, 0);
  if (!rows.empty()) {
    shape = rows[0].shape;
    shape.insert(shape.begin(), std::ssize(rows));
  }
  require_shape(declared, shape);
  std::byte* end = prepare_output(slot, shape);
  for (const Operand& row : rows) {
    require(row.shape == rows[0].shape, "a scan output changes shape between iterations");
    copy(declared, row, end);
    end += bytes_of(declared, row.shape);
  }
}

void Frame::begin_call(const Step& step) {
  buffers_.clear();
  sizes_.clear();
  for (const int slot : step.inputs) {
    buffers_.push_back(operands_[slot].data);
    append_sizes(slot);
  }
}

void Frame::append_sizes(int slot) {
  const Shape& declared = function_.slots[slot].shape;
  for (size_t axis = 0; axis < declared.size(); ++axis) {
    if (declared[axis] == kRunTimeSize) sizes_.push_back(operands_[slot].shape[axis]);
  }
}

Operand Frame::allocate(const Slot& slot, const Shape& shape) const {
  if (slot.on_gpu) {
    const GpuMemory memory = host_.gpu->allocate(bytes_of(slot, shape));
    return {.data = memory.get(), .shape = shape, .gpu_owner = memory};
  }
  Tensor tensor(slot.dtype, shape);
  return {tensor.bytes().data(), shape, std::move(tensor)};
}

std::byte* Frame::prepare_output(int slot, const Shape& shape) {
  if (function_.slots[slot].storage == Storage::kBound)
    operands_[slot] = allocate(function_.slots[slot], shape);
  return operands_[slot].data;
}

void Frame::copy(const Slot& slot, const Operand& from, std::byte* to) const {
  if (slot.on_gpu) return host_.gpu->copy(to, from.data, bytes_of(slot, from.shape));
  std::copy_n(from.data, bytes_of(slot, from.shape), to);
}

Operand Frame::result(size_t position) const {
  const Slot& slot = function_.slots[function_.outputs[position]];
  const Operand& operand = operands_[function_.outputs[position]];
  if (operand.owner || operand.gpu_owner) return operand;
  Operand fresh = allocate(slot, operand.shape);
  copy(slot, operand, fresh.data);
  return fresh;
}

void Frame::assign(int slot, const Operand& value) {
  const Slot& declared = function_.slots[slot];
  require_shape(declared, value.shape);
  copy(declared, value, prepare_output(slot, value.shape));
}

Frame& Frame::callee(int function) {
  std::unique_ptr<Frame>& frame = callees_[function];
  if (!frame) frame = std::make_unique<Frame>(host_, host_.module.functions[function]);
  return *frame;
}

}  // namespace vtakit::runtime
