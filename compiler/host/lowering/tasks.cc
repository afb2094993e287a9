#include "compiler/host/lowering/tasks.h"

#include <numeric>

#include "compiler/ops/operators.h"
#include "compiler/vta/partition/placement.h"

namespace vtakit::lowering {
namespace {

using runtime::Action;

class Translator {
 public:
  // Subgraphs are appended to `pending`, where a graph's position is that of its function.
  Translator(Graph graph, std::span<const LaunchOperands> launches, std::vector<Graph>& pending)
      : graph_(std::move(graph)), launches_(launches), pending_(pending), sources_(graph_.values.size()) {
    std::iota(sources_.begin(), sources_.end(), 0);
  }

  TaskList translate() && {
    for (Node& node : graph_.nodes) {
      with_context(describe(node), [&] {
        if (node.op == placement::kLaunchOp) return add_launch(node);
        if (!node.subgraphs.empty()) return add_control_flow(node);
        add_operator(node);
      });
    }
    for (const ValueId output : graph_.outputs) give_own_shape(output);
    return {std::move(graph_.values), graph_.inputs, graph_.outputs, std::move(tasks_)};
  }

 private:
  void add_launch(const Node& node) {
    const auto index = static_cast<int>(node.attributes.integer("index"));
    const LaunchOperands& operands = launches_[index];
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      tasks_.push_back({Action::kUpload, {node.name}, {sources_[node.inputs[i]]}, {}, operands.inputs.at(i)});
    }
    tasks_.push_back({Action::kLaunch, {node.name}, {}, {}, index});
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      tasks_.push_back({Action::kDownload, {node.name}, {}, {node.outputs[i]}, operands.outputs.at(i)});
    }
  }

  void add_control_flow(Node& node) {
    for (const ValueId input : node.inputs) give_own_shape(input);
    const auto scan_outputs = static_cast<int>(node.attributes.integer("scan_outputs", 0));
    const Action action = node.op == "If" ? Action::kIf : scan_outputs > 0 ? Action::kScan : Action::kLoop;
    tasks_.push_back({action, {node.name}, node.inputs, node.outputs, static_cast<int>(pending_.size())});
    tasks_.back().scan_outputs = scan_outputs;
    for (Graph& subgraph : node.subgraphs) pending_.push_back(std::move(subgraph));
  }

  void add_operator(const Node& node) {
    std::vector<ValueId> inputs;
    for (const ValueId input : node.inputs) {
      if (input != kNoValue) inputs.push_back(sources_[input]);
    }
    std::optional<kernel::Kernel> shape_function = ops::make_shape_function(graph_, node);
    if (shape_function) {
      tasks_.push_back({Action::kShape, {node.name}, inputs, node.outputs, 0, std::move(*shape_function)});
    }
    if (!ops::is_view(node)) {
      tasks_.push_back(
          {Action::kKernel, {node.name}, inputs, node.outputs, 0, ops::make_kernel(graph_, node)});
    } else if (shape_function || !graph_.type(inputs[0]).is_static()) {
      tasks_.push_back({Action::kView, {node.name}, {inputs[0]}, node.outputs});
    } else {
      sources_[node.outputs[0]] = inputs[0];
    }
  }

  void give_own_shape(ValueId id) {
    if (sources_[id] == id) return;
    tasks_.push_back({Action::kView, {graph_.values[id].name}, {sources_[id]}, {id}});
    sources_[id] = id;
  }

  Graph graph_;
  std::span<const LaunchOperands> launches_;
  std::vector<Graph>& pending_;
  std::vector<ValueId> sources_;  // For a static view, the value that it shows; for others, themselves.
  std::vector<Task> tasks_;
};

}  // namespace

std::vector<TaskList> make_task_lists(Graph graph, std::span<const LaunchOperands> launches) {
  std::vector<Graph> graphs;
  graphs.push_back(std::move(graph));
  std::vector<TaskList> lists;
  while (lists.size() < graphs.size()) {
    lists.push_back(Translator(std::move(graphs[lists.size()]), launches, graphs).translate());
  }
  return lists;
}

}  // namespace vtakit::lowering
