#include <span>

#include "compiler/graph/graph.h"
#include "support/terminal.h"
#include "support/text.h"

namespace vtakit {
namespace {

constexpr int64_t kMaxElementsShown = 8;

std::string show(int64_t value) { return std::to_string(value); }
std::string show(double value) { return fmt::format("{:g}", value); }
std::string show(const std::string& value) { return '"' + value + '"'; }

template <typename T>
std::string show(const std::vector<T>& values) {
  Texts parts;
  for (const T& value : values) parts.push_back(show(value));
  return "[" + join(parts, ", ") + "]";
}

std::string show(const Tensor& tensor) {
  if (tensor.rank() > 1 || tensor.count() > kMaxElementsShown) {
    return "const " + to_string(TensorType{tensor.dtype(), tensor.shape()});
  }
  Texts parts;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    parts.push_back(is_float(tensor.dtype()) ? show(tensor.as_double(i)) : show(tensor.as_int(i)));
  }
  return tensor.rank() == 0 ? parts[0] : "[" + join(parts, ", ") + "]";
}

// Numbers values in the order of their definitions, so that the text does not depend on a graph's history.
class Printer {
 public:
  Printer(const Graph& graph, std::string indent)
      : graph_(graph), indent_(std::move(indent)), labels_(graph.values.size(), "%undefined") {}

  std::string print() {
    std::string text = fmt::format("{}graph({}) {{\n", indent_, define(graph_.inputs));
    for (const Node& node : graph_.nodes) text += print(node);
    return text + fmt::format("{0}  return {1}\n{0}}}\n", indent_, use(graph_.outputs));
  }

 private:
  std::string print(const Node& node) {
    std::string text =
        fmt::format("{}  {} = {}({})", indent_, define(node.outputs), node.op, use(node.inputs));
    for (const auto& [name, value] : node.attributes.all()) {
      text += " " + name + "=" + std::visit([](const auto& held) { return show(held); }, value);
    }
    text += node.name.empty() ? "\n" : "  # " + node.name + "\n";
    for (const Graph& subgraph : node.subgraphs) text += Printer(subgraph, indent_ + "    ").print();
    return text;
  }

  std::string define(std::span<const ValueId> ids) {
    Texts parts;
    for (const ValueId id : ids) {
      if (id != kNoValue) labels_[id] = fmt::format("%{}", defined_++);
      parts.push_back(id == kNoValue ? "_" : labels_[id] + ": " + to_string(graph_.type(id)));
    }
    return join(parts, ", ");
  }

  std::string use(std::span<const ValueId> ids) const {
    Texts parts;
    for (const ValueId id : ids) {
      const Tensor* constant = graph_.constant(id);
      parts.push_back(id == kNoValue ? "_" : constant != nullptr ? show(*constant) : labels_[id]);
    }
    return join(parts, ", ");
  }

  const Graph& graph_;
  std::string indent_;
  Texts labels_;
  int defined_ = 0;
};

}  // namespace

std::string to_string(const TensorType& type) {
  Texts sizes;
  for (const int64_t size : type.shape) sizes.push_back(size == kDynamic ? "?" : std::to_string(size));
  return fmt::format("{}[{}]", name_of(type.dtype), join(sizes, "x"));
}

std::string describe(const Node& node) {
  return node.name.empty() ? node.op : fmt::format("{} '{}'", node.op, node.name);
}

std::string to_string(const Graph& graph) { return printable(Printer(graph, "").print()); }

}  // namespace vtakit
