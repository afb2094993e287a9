// Decides which kernels to join. The kernel IR does the joining.
#include "compiler/host/schedule/fusion.h"

#include "compiler/host/lowering/tasks.h"

namespace vtakit::lowering {
namespace {

// Joining takes time in proportion to the joint kernel, so without a limit a long chain would take quadratic
// time.
constexpr size_t kMaxFusedNodes = 32;

class Fuser {
 public:
  explicit Fuser(TaskList& list) : list_(list), writers_(list.values.size()), reads_(list.values.size()) {
    for (Task& task : list.tasks) {
      for (const ValueId input : task.inputs) ++reads_[input];
      if (task.writes_tensors() && task.outputs.size() == 1) writers_[task.outputs[0]] = &task;
    }
    for (const ValueId output : list.outputs) ++reads_[output];
  }

  void run() {
    for (Task& task : list_.tasks) {
      if (!task.writes_tensors()) continue;
      // Each success changes the inputs, and may leave the task as the only reader of one that it shared.
      for (size_t position = 0; position < task.inputs.size();) {
        position = absorb_writer(task, task.inputs[position]) ? 0 : position + 1;
      }
    }
    std::erase_if(list_.tasks, [](const Task& task) { return task.layers.empty(); });
  }

 private:
  // An absorbed task is left empty.
  bool absorb_writer(Task& reader, ValueId value) {
    Task* writer = writers_[value];
    if (writer == nullptr || writer->layers.size() + reader.layers.size() > kMaxFusedNodes) return false;
    // Layers that are on the CPU for different reasons each keep their own.
    if (writer->action != reader.action || writer->why_not_on_gpu != reader.why_not_on_gpu) return false;
    std::vector<int> links;
    for (int position = 0; position < std::ssize(reader.inputs); ++position) {
      if (reader.inputs[position] == value) links.push_back(position);
    }
    if (std::ssize(links) != reads_[value] || !kernel::worth_fusing(writer->kernel, reader.kernel, links)) {
      return false;
    }
    reader.kernel = kernel::fuse(writer->kernel, reader.kernel, links);
    std::erase(reader.inputs, value);
    reader.inputs.insert(reader.inputs.begin(), writer->inputs.begin(), writer->inputs.end());
    reader.layers.insert(reader.layers.begin(), writer->layers.begin(), writer->layers.end());
    *writer = {};
    return true;
  }

  TaskList& list_;
  std::vector<Task*> writers_;  // By value: the kernel that has it as its only output.
  std::vector<int> reads_;
};

}  // namespace

void fuse_kernels(TaskList& list) { Fuser(list).run(); }

}  // namespace vtakit::lowering
