// Finds the inputs of a model whose values decide a shape or an axis.
#include <algorithm>
#include <ranges>

#include "compiler/frontend/source/rewrites.h"
#include "compiler/frontend/source/source.h"
#include "compiler/ops/registry.h"

namespace vtakit::importer {
namespace {

using Names = std::set<std::string>;

// Walks back from each operand that fixes a shape to the values that it is computed from.
class ShapingTrace {
 public:
  explicit ShapingTrace(const SourceModel& model) : model_(model) {}

  Names trace(const SourceGraph& graph) {
    Names shaping;
    for (const auto& node : std::views::reverse(graph.nodes)) {
      const bool passes_on =
          node.op != "Shape" && node.op != "Size" && node.op != "SequenceLength" &&
          std::ranges::any_of(node.outputs, [&](const auto& name) { return shaping.contains(name); });
      for (size_t k = 0; k < node.inputs.size(); ++k) {
        if (!node.inputs[k].empty() && (passes_on || is_shaping(node.op, k))) shaping.insert(node.inputs[k]);
      }
      for (const auto& [name, subgraph] : node.graphs) {
        std::ranges::set_intersection(trace(subgraph), subgraph.captures,
                                      std::inserter(shaping, shaping.end()));
      }
    }
    return shaping;
  }

 private:
  bool is_shaping(const std::string& op, size_t position) {
    if (model_.functions.contains(op)) {
      const SourceGraph& body = model_.functions.at(op).body;
      if (!functions_.contains(op)) functions_.emplace(op, trace(body));
      return position < body.inputs.size() && functions_[op].contains(body.inputs[position].name);
    }
    ops::InputSet inputs = 0;
    if (const ops::Operator* entry = ops::find_operator(op)) inputs |= entry->shaping_inputs;
    if (const Rewrite* rewrite = find_rewrite(op)) inputs |= rewrite->shaping_inputs;
    return position < 32 && (inputs & ops::only_input(static_cast<int>(position))) != 0;
  }

  const SourceModel& model_;
  std::map<std::string, Names> functions_;
};

}  // namespace

std::set<std::string> shaping_inputs(const SourceModel& model) {
  return ShapingTrace(model).trace(model.graph);
}

}  // namespace vtakit::importer
