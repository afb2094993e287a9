// What can be told of a model before any of it is imported.
#include <algorithm>

#include "compiler/frontend/onnx/rewrites.h"
#include "compiler/frontend/onnx/source.h"
#include "compiler/ops/registry.h"
#include "support/text.h"

namespace vtakit::importer {
namespace {

using Names = std::set<std::string>;

bool is_supported(const std::string& op) {
  if (op == "If" || op == "Loop" || op == "Scan" || find_rewrite(op) != nullptr) return true;
  return ops::find_operator(op) != nullptr && !op.starts_with("vta.");
}

class Census {
 public:
  explicit Census(const SourceModel& model) : model_(model), lacks_(model.lacks) {
    note_opset(model.opset);
    count_nodes(model.graph, 0);
  }

  Texts lacks() const {
    Texts all;
    for (const auto& [op, uses] : missing_operators_) {
      const auto& [count, first_name] = uses;
      std::string where = count == 1 ? "1 node" : fmt::format("{} nodes", count);
      if (!first_name.empty()) where += fmt::format("{} '{}'", count == 1 ? "," : ", first", first_name);
      all.push_back(fmt::format("operator {} ({})", op, where));
    }
    all.insert(all.end(), lacks_.begin(), lacks_.end());
    return all;
  }

 private:
  int64_t count_nodes(const SourceGraph& graph, int depth) {
    require(depth <= kMaxNesting,
            "subgraphs and functions are nested past the limit of {}, or a function calls itself",
            kMaxNesting);
    int64_t count = 0;
    for (const SourceNode& node : graph.nodes) {
      count += 1 + (model_.functions.contains(node.op) ? count_function(node.op, depth + 1) : 0);
      for (const auto& [name, subgraph] : node.graphs) count += count_nodes(subgraph, depth + 1);
      require(count <= kMaxNodes, "with its functions expanded, the model is past the limit of {} nodes",
              kMaxNodes);
      if (!model_.functions.contains(node.op)) note_operator(node);
    }
    return count;
  }

  int64_t count_function(const std::string& name, int depth) {
    if (!function_sizes_.contains(name)) {
      const SourceFunction& function = model_.functions.at(name);
      note_opset(function.opset);
      const int64_t size = count_nodes(function.body, depth);
      function_sizes_[name] = size;
    }
    return function_sizes_[name];
  }

  void note_opset(int64_t opset) {
    if (opset < 1 || opset > kNewestOpset) {
      lacks_.insert(fmt::format("opset {} (the newest supported is {})", opset, kNewestOpset));
    }
  }

  void note_operator(const SourceNode& node) {
    if (!is_supported(node.op)) {
      ++missing_operators_.try_emplace(node.op, 0, node.name).first->second.first;
      return;
    }
    for (const Attribute& attribute : node.attributes.all()) {
      const int64_t* type = std::get_if<int64_t>(&attribute.value);
      const bool names_type = attribute.name == "to" || attribute.name.ends_with("dtype");
      if (names_type && type != nullptr && *type != 0 && !is_dtype(*type)) {
        lacks_.insert("element type " + element_type_name(*type));
      }
    }
  }

  const SourceModel& model_;
  Names lacks_;
  // How many nodes use each, and the first one's name.
  std::map<std::string, std::pair<int64_t, std::string>> missing_operators_;
  std::map<std::string, int64_t> function_sizes_;
};

// Walks back from each operand that fixes a shape to the values that it is computed from.
class ShapingTrace {
 public:
  explicit ShapingTrace(const SourceModel& model) : model_(model) {}

  Names trace(const SourceGraph& graph) {
    Names shaping;
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
      const bool passes_on =
          node->op != "Shape" && node->op != "Size" &&
          std::ranges::any_of(node->outputs, [&](const auto& name) { return shaping.contains(name); });
      for (size_t k = 0; k < node->inputs.size(); ++k) {
        if (!node->inputs[k].empty() && (passes_on || is_shaping(node->op, k)))
          shaping.insert(node->inputs[k]);
      }
      for (const auto& [name, subgraph] : node->graphs) {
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

void require_supported(const SourceModel& model) {
  const Texts lacks = Census(model).lacks();
  require(lacks.empty(),
          "the model needs what vtakit lacks:\n  {}\nExport it with the standard operators and types that "
          "docs/operators.md lists.",
          join(lacks, "\n  "));
}

std::set<std::string> shaping_inputs(const SourceModel& model) {
  return ShapingTrace(model).trace(model.graph);
}

}  // namespace vtakit::importer
