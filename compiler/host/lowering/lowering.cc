#include "compiler/host/lowering/lowering.h"

#include <algorithm>
#include <set>

#include "compiler/host/cpu/cpu_schedule.h"
#include "compiler/host/gpu/code.h"
#include "compiler/host/lowering/devices.h"
#include "compiler/host/lowering/memory_plan.h"
#include "compiler/host/lowering/tasks.h"
#include "support/text.h"

namespace vtakit::lowering {
namespace {

using runtime::Action;
using runtime::Storage;

static_assert(kDynamic == runtime::kRunTimeSize);

std::vector<LaunchOperands> describe_accelerator(accel::Program program, runtime::Accelerator& accelerator) {
  const auto add_tensors = [&](const std::vector<accel::DeviceTensor>& tensors) {
    std::vector<int> positions;
    for (const auto& [address, rows, row_bytes] : tensors) {
      positions.push_back(static_cast<int>(accelerator.tensors.size()));
      accelerator.tensors.push_back({address, rows, row_bytes});
    }
    return positions;
  };
  accelerator.image = std::move(program.image);
  accelerator.window_bytes = program.window_bytes;
  std::vector<LaunchOperands> operands;
  for (const accel::Launch& launch : program.launches) {
    accelerator.launches.push_back({launch.program_address, launch.instruction_count, launch.cycles});
    operands.push_back({add_tensors(launch.inputs), add_tensors(launch.outputs)});
  }
  return operands;
}

// Only static kernels may agree on another order of a tensor's axes: all others see the model's.
std::vector<codegen::Value> values_for_scheduling(const TaskList& list) {
  std::vector<codegen::Value> values;
  for (const Value& value : list.values) values.push_back({value.constant, !value.constant});
  const auto pin = [&](const std::vector<ValueId>& ids) {
    for (const ValueId id : ids) values[id].free_layout = false;
  };
  pin(list.inputs);
  pin(list.outputs);
  for (const Task& task : list.tasks) {
    if (task.action == Action::kKernel && task.kernel.sizes.empty()) continue;
    pin(task.inputs);
    pin(task.outputs);
  }
  return values;
}

void schedule_cpu_kernels(TaskList& list, const codegen::Target& target) {
  std::vector<codegen::Value> values = values_for_scheduling(list);
  const auto size_list = static_cast<int>(values.size());  // What every shape function writes.
  values.emplace_back();
  std::vector<codegen::Call> calls;
  for (Task& task : list.tasks) {
    if (!task.is_on_cpu()) continue;
    calls.push_back({std::move(task.kernel), task.inputs,
                     task.action == Action::kShape ? std::vector{size_list} : task.outputs});
  }
  codegen::schedule_for_cpu(calls, values, target);

  list.values.resize(size_list + 1);
  for (size_t id = list.values.size(); id < values.size(); ++id) {
    const Tensor& weights = values[id].constant.value();
    list.values.push_back({"repacked", {weights.dtype(), weights.shape()}, weights});
  }
  auto call = calls.begin();
  for (Task& task : list.tasks) {
    if (!task.is_on_cpu()) continue;
    task.kernel = std::move(call->kernel);
    task.inputs = std::move(call->inputs);
    task.strategy = std::move(call->strategy);
    ++call;
  }
}

std::map<std::string, Outcome> outcomes_by_layer(const std::vector<TaskList>& lists) {
  std::map<std::string, Outcome> outcomes;
  std::map<std::string, std::set<std::string>> strategies;
  std::vector<std::string> callers(lists.size());  // The model's own layer that each function is part of.
  for (size_t index = 0; index < lists.size(); ++index) {
    for (const Task& task : lists[index].tasks) {
      const int callees = task.action == Action::kIf ? 2 : is_loop(task.action) ? 1 : 0;
      if (!task.writes_tensors() && callees == 0) continue;
      for (int k = 0; k < callees; ++k)
        callers[task.index + k] = index == 0 ? task.layers.front() : callers[index];
      for (const std::string& layer : task.layers) {
        strategies[layer].insert(callees > 0 ? "subgraph" : task.strategy);
        if (!task.is_on_cpu()) continue;
        Outcome& outcome = outcomes[index == 0 ? layer : callers[index]];
        outcome.uses_cpu = true;
        if (task.why_not_on_gpu.empty()) continue;
        outcome.why_not_on_gpu =
            index == 0 ? task.why_not_on_gpu : fmt::format("'{}' within it: {}", layer, task.why_not_on_gpu);
      }
    }
  }
  for (const auto& [layer, set] : strategies)
    outcomes[layer].strategy = join(std::vector(set.begin(), set.end()), ", ");
  return outcomes;
}

// Adds functions to a module, and gathers the constants and kernels that they use.
class Assembler {
 public:
  explicit Assembler(runtime::Module& module) : module_(module) {}

  void add_function(TaskList list) {
    runtime::Function& function = module_.functions.emplace_back();
    std::vector<int> slot_of(list.values.size(), -1);
    const auto slots = [&](const std::vector<ValueId>& ids, bool may_use_arena) {
      std::vector<int> positions;
      for (const ValueId id : ids) {
        if (slot_of[id] < 0) {
          slot_of[id] = static_cast<int>(function.slots.size());
          function.slots.push_back(make_slot(list.values[id], may_use_arena));
          function.slots.back().on_gpu = list.on_gpu.contains(id);
        }
        positions.push_back(slot_of[id]);
      }
      return positions;
    };
    function.inputs = slots(list.inputs, false);
    for (Task& task : list.tasks) {
      if (task.has_kernel()) {
        std::vector<kernel::Kernel>& kernels = task.is_on_gpu() ? gpu_kernels_ : cpu_kernels_;
        task.index = static_cast<int>(kernels.size());
        kernels.push_back(std::move(task.kernel));
      }
      task.layers.erase(std::ranges::unique(task.layers).begin(), task.layers.end());
      function.steps.push_back({task.action, join(task.layers, " + "), task.index, slots(task.inputs, false),
                                slots(task.outputs, true), task.scan_outputs});
      if (task.action == Action::kView) function.slots[slot_of[task.outputs[0]]].storage = Storage::kBound;
    }
    function.outputs = slots(list.outputs, false);
    plan_memory(function);
  }

  void generate_code(const codegen::Target& target) {
    constexpr std::array kArchitectureNames{"x86_64", "aarch64", "armv7"};
    auto [object, gpu] = codegen::gpu::compile_kernels(cpu_kernels_, gpu_kernels_, target);
    module_.gpu = std::move(gpu);
    module_.code = {kArchitectureNames[static_cast<int>(target.architecture)], target.features,
                    std::move(object.elf)};
    for (codegen::EntryPoint& entry : object.entries) {
      module_.code.kernels.push_back({std::move(entry.symbol), std::move(entry.failures)});
    }
    // The GPU's entries follow the CPU's.
    for (runtime::Function& function : module_.functions) {
      for (runtime::Step& step : function.steps) {
        if (step.action == Action::kGpuKernel || step.action == Action::kGpuShape)
          step.index += std::ssize(cpu_kernels_);
      }
    }
  }

 private:
  runtime::Slot make_slot(const Value& value, bool may_use_arena) {
    runtime::Slot slot{value.name, value.type.dtype, value.type.shape};
    if (value.constant) {
      const auto [entry, is_new] =
          constants_.try_emplace(value.constant->bytes().data(), module_.constants.size());
      if (is_new) module_.constants.push_back(*value.constant);
      slot.storage = Storage::kConstant;
      slot.location = entry->second;
    } else if (may_use_arena && slot.is_static()) {
      slot.storage = Storage::kArena;
    }
    return slot;
  }

  runtime::Module& module_;
  std::vector<kernel::Kernel> cpu_kernels_;
  std::vector<kernel::Kernel> gpu_kernels_;
  std::map<const std::byte*, int64_t> constants_;  // Values that share their elements are stored once.
};

}  // namespace

Lowered lower(Graph graph, accel::Program program, const Config& config, const Options& options) {
  runtime::Module module{.accelerator = {.config = config}};
  for (const ValueId id : graph.inputs) {
    module.inputs.push_back({graph.values[id].name, graph.type(id).dtype, graph.type(id).shape});
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const TensorType& type = graph.type(graph.outputs[i]);
    module.outputs.push_back({graph.output_names.at(i), type.dtype, type.shape});
  }

  const std::vector<LaunchOperands> launches = describe_accelerator(std::move(program), module.accelerator);
  std::vector<TaskList> lists = make_task_lists(std::move(graph), launches);
  const std::vector<Convention> conventions = conventions_of(lists);
  for (size_t index = 0; index < lists.size(); ++index) {
    TaskList& list = lists[index];
    if (options.use_gpu) choose_devices(list, conventions[index], options.pinned_to_cpu);
    fuse_kernels(list);
    if (options.use_gpu) {
      schedule_gpu_kernels(list);
      insert_copies(list, conventions[index]);
    }
    schedule_cpu_kernels(list, options.target);
  }
  std::map<std::string, Outcome> outcomes = outcomes_by_layer(lists);

  Assembler assembler(module);
  for (TaskList& list : lists) assembler.add_function(std::move(list));
  assembler.generate_code(options.target);
  return {std::move(module), std::move(outcomes)};
}

}  // namespace vtakit::lowering
