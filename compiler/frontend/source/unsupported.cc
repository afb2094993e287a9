// Lists all that a model needs and the compiler does not support, before any of it is imported.
#include <algorithm>

#include "compiler/frontend/source/rewrites.h"
#include "compiler/frontend/source/source.h"
#include "compiler/ops/registry.h"
#include "support/text.h"

namespace vtakit::importer {
namespace {

using Names = std::set<std::string>;

bool is_supported(const std::string& op) {
  if (op == "If" || op == "Loop" || op == "Scan" || find_rewrite(op) != nullptr) return true;
  return ops::find_operator(op) != nullptr && !op.starts_with("vta.");
}

class SupportCheck {
 public:
  explicit SupportCheck(const SourceModel& model) : model_(model), unsupported_(model.unsupported) {
    note_opset(model.opset);
    count_nodes(model.graph, 0);
  }

  Texts unsupported() const {
    Texts all;
    for (const auto& [op, uses] : missing_operators_) {
      const auto& [count, first_name] = uses;
      std::string where = count == 1 ? "1 node" : fmt::format("{} nodes", count);
      if (!first_name.empty()) where += fmt::format("{} '{}'", count == 1 ? "," : ", first", first_name);
      all.push_back(fmt::format("operator {} ({})", op, where));
    }
    all.insert(all.end(), unsupported_.begin(), unsupported_.end());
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
      unsupported_.insert(fmt::format("opset {} (the newest supported is {})", opset, kNewestOpset));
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
        unsupported_.insert("element type " + element_type_name(*type));
      }
    }
  }

  const SourceModel& model_;
  Names unsupported_;
  // How many nodes use each, and the first one's name.
  std::map<std::string, std::pair<int64_t, std::string>> missing_operators_;
  std::map<std::string, int64_t> function_sizes_;
};

}  // namespace

void require_supported(const SourceModel& model) {
  const Texts unsupported = SupportCheck(model).unsupported();
  require(unsupported.empty(),
          "the model needs what vtakit lacks:\n  {}\nExport it with the standard operators and types that "
          "docs/operators.md lists.",
          join(unsupported, "\n  "));
}

std::string element_type_name(int64_t number) {
  static const std::map<int64_t, std::string> kOthers{{8, "string"},
                                                      {14, "complex64"},
                                                      {15, "complex128"},
                                                      {17, "float8e4m3fn"},
                                                      {18, "float8e4m3fnuz"},
                                                      {19, "float8e5m2"},
                                                      {20, "float8e5m2fnuz"},
                                                      {21, "uint4"},
                                                      {22, "int4"},
                                                      {23, "float4e2m1"},
                                                      {24, "float8e8m0"},
                                                      {25, "uint2"},
                                                      {26, "int2"}};
  if (is_dtype(number)) return std::string(name_of(static_cast<DType>(number)));
  return kOthers.contains(number) ? kOthers.at(number) : fmt::format("number {}", number);
}

}  // namespace vtakit::importer
