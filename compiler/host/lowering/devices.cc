#include "compiler/host/lowering/devices.h"

#include <algorithm>
#include <map>

#include "compiler/host/gpu/schedule.h"
#include "compiler/host/kernel/traverse.h"

namespace vtakit::lowering {
namespace {

using runtime::Action;

// A loop's body takes the iteration and the condition first, as the loop takes the trips and the condition.
constexpr size_t kLoopControls = 2;
constexpr int64_t kMaxSizeListElements = 64;

// For each input, whether the kernel reads its elements. Of the others it takes only the sizes.
std::vector<bool> reads_elements(const kernel::Kernel& kernel) {
  std::set<const kernel::BufferNode*> read;
  visit_exprs(kernel.body, [&](const kernel::Expr& expr) {
    if (!expr->reads_memory) return;
    for (const kernel::Expr& load : loads_in(expr)) read.insert(load->buffer.node());
  });
  std::vector<bool> result;
  for (const kernel::Buffer& input : kernel.inputs) result.push_back(read.contains(input.node()));
  return result;
}

bool has_loop(const kernel::Kernel& kernel) {
  return std::ranges::any_of(
      kernel.body, [](const kernel::Stmt& stmt) { return std::holds_alternative<kernel::Loop>(stmt); });
}

// Follows the short lists that are computed from sizes alone. They mostly end in other tensors' shapes.
class SizeLists {
 public:
  SizeLists(const TaskList& list, Convention convention) : list_(list) {
    if (convention == Convention::kLoopBody)
      found_.insert(list.inputs.begin(), list.inputs.begin() + kLoopControls);
  }

  // Whether the task writes only such lists.
  bool add(const Task& task) {
    const std::vector<bool> is_read =
        task.action == Action::kView ? std::vector{true} : reads_elements(task.kernel);
    bool uses_sizes = !task.kernel.sizes.empty();
    for (size_t position = 0; position < task.inputs.size(); ++position) {
      const ValueId input = task.inputs[position];
      if (!is_read[position] || list_.values[input].constant) continue;
      if (!found_.contains(input)) return false;
      uses_sizes = true;
    }
    const auto is_short = [&](ValueId id) {
      const TensorType& type = list_.values[id].type;
      return type.is_static() && element_count(type.shape) <= kMaxSizeListElements;
    };
    if (!uses_sizes || !std::ranges::all_of(task.outputs, is_short)) return false;
    found_.insert(task.outputs.begin(), task.outputs.end());
    return true;
  }

 private:
  const TaskList& list_;
  std::set<ValueId> found_;
};

class Copier {
 public:
  explicit Copier(TaskList& list) : list_(list) {}

  void run(Convention convention) {
    const auto is_passed_on_gpu = [&](size_t position, size_t controls) {
      return convention == Convention::kBranch ||
             (convention == Convention::kLoopBody && position >= controls);
    };
    for (size_t position = 0; position < list_.inputs.size(); ++position) {
      if (is_passed_on_gpu(position, kLoopControls)) list_.on_gpu.insert(list_.inputs[position]);
    }
    for (Task& task : std::exchange(list_.tasks, {})) {
      const bool writes_on_gpu = bring_inputs(task);
      if (writes_on_gpu) list_.on_gpu.insert(task.outputs.begin(), task.outputs.end());
      list_.tasks.push_back(std::move(task));
    }
    for (size_t position = 0; position < list_.outputs.size(); ++position)
      bring(list_.outputs[position], is_passed_on_gpu(position, 1));
  }

 private:
  // Returns whether the task writes its outputs on the GPU. A shape function writes none.
  bool bring_inputs(Task& task) {
    if (task.action == Action::kView) return list_.on_gpu.contains(task.inputs[0]);
    if (task.has_kernel()) {
      const std::vector<bool> is_read = reads_elements(task.kernel);
      for (size_t position = 0; position < task.inputs.size(); ++position) {
        if (is_read[position]) bring(task.inputs[position], task.is_on_gpu());
      }
      return task.action == Action::kGpuKernel;
    }
    const bool is_call = task.action == Action::kIf || is_loop(task.action);
    const size_t controls = task.action == Action::kIf ? 1 : kLoopControls;
    for (size_t position = 0; position < task.inputs.size(); ++position)
      bring(task.inputs[position], is_call && position >= controls);
    return is_call;
  }

  void bring(ValueId& id, bool to_gpu) {
    if (list_.on_gpu.contains(id) == to_gpu) return;
    const auto [twin, is_new] = twins_.try_emplace(id, static_cast<ValueId>(list_.values.size()));
    if (is_new) {
      const Value& value = list_.values.emplace_back(list_.values[id]);
      if (to_gpu) list_.on_gpu.insert(twin->second);
      if (!value.constant) list_.tasks.push_back({Action::kCopy, {value.name}, {id}, {twin->second}});
    }
    id = twin->second;
  }

  TaskList& list_;
  std::map<ValueId, ValueId> twins_;
};

}  // namespace

std::vector<Convention> conventions_of(const std::vector<TaskList>& lists) {
  std::vector<Convention> conventions(lists.size(), Convention::kBranch);
  conventions.front() = Convention::kModel;
  for (const TaskList& list : lists) {
    for (const Task& task : list.tasks) {
      if (is_loop(task.action)) conventions[task.index] = Convention::kLoopBody;
    }
  }
  return conventions;
}

void choose_devices(TaskList& list, Convention convention, const std::set<std::string>& pinned_to_cpu) {
  SizeLists size_lists(list, convention);
  for (Task& task : list.tasks) {
    if (task.action == Action::kView) size_lists.add(task);
    if (!task.has_kernel()) continue;
    const bool is_shape = task.action == Action::kShape;
    const bool writes_sizes = is_shape ? !has_loop(task.kernel) : size_lists.add(task);
    if (pinned_to_cpu.contains(task.layers.front())) continue;
    task.why_not_on_gpu =
        writes_sizes ? "it works on sizes, which the host needs" : codegen::gpu::why_not_on_gpu(task.kernel);
    if (task.why_not_on_gpu.empty()) task.action = is_shape ? Action::kGpuShape : Action::kGpuKernel;
  }
}

void schedule_gpu_kernels(TaskList& list) {
  std::vector<codegen::Value> values;
  for (const Value& value : list.values) values.push_back({value.constant});
  for (Task& task : list.tasks) {
    if (!task.is_on_gpu()) continue;
    codegen::Call call{std::move(task.kernel), task.inputs};
    task.why_not_on_gpu = codegen::gpu::schedule_for_gpu(call, values);
    if (!task.why_not_on_gpu.empty())
      task.action = task.action == Action::kGpuShape ? Action::kShape : Action::kKernel;
    task.kernel = std::move(call.kernel);
    task.strategy = std::move(call.strategy);
  }
}

void insert_copies(TaskList& list, Convention convention) { Copier(list).run(convention); }

}  // namespace vtakit::lowering
