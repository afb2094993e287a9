// The form between a graph and a module's function: steps that still hold their kernels, over values that
// have no place yet. Every task is handed the values that it writes.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"
#include "compiler/host/kernel/kernel.h"
#include "runtime/module/module.h"

namespace vtakit::lowering {

struct Task {
  runtime::Action action = runtime::Action::kKernel;
  std::vector<std::string> layers;  // The names of the nodes that it computes.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  int index = 0;          // As in runtime::Step, for the actions that have no kernel.
  kernel::Kernel kernel;  // Of a kernel or a shape function, on either device.
  std::string strategy;   // How the kernel is scheduled.
  std::string why_not_on_gpu;
  int scan_outputs = 0;  // As in runtime::Step.

  bool is_on_gpu() const {
    return action == runtime::Action::kGpuKernel || action == runtime::Action::kGpuShape;
  }
  bool is_on_cpu() const { return action == runtime::Action::kKernel || action == runtime::Action::kShape; }
  bool has_kernel() const { return is_on_cpu() || is_on_gpu(); }
  bool writes_tensors() const {
    return action == runtime::Action::kKernel || action == runtime::Action::kGpuKernel;
  }
};

struct TaskList {
  std::vector<Value> values;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<Task> tasks;
  std::set<ValueId> on_gpu;
};

// Where a launch's inputs and outputs lie, as positions among Accelerator::tensors.
struct LaunchOperands {
  std::vector<int> inputs;
  std::vector<int> outputs;
};

// A list for the graph, then one for each of its subgraphs at any depth. A launch becomes uploads, the launch
// and downloads. A kernel reads a static view's source itself, so such a view takes a task only where its
// shape is seen: as an output, or as an argument of a subgraph.
std::vector<TaskList> make_task_lists(Graph graph, std::span<const LaunchOperands> launches);

// Joins each kernel with those that compute its inputs for it alone, on the same device, where the kernel IR
// expects a gain.
void fuse_kernels(TaskList& list);

}  // namespace vtakit::lowering
