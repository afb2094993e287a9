#include "compiler/passes/rewriter.h"

#include <algorithm>
#include <utility>

#include "compiler/ops/evaluate.h"
#include "compiler/ops/operators.h"

namespace vtakit::passes {
namespace {

// A size that was dynamic may be known, now that the node's inputs are folded.
void sharpen_types(Graph& graph, const Node& node) {
  if (std::ranges::all_of(node.outputs, [&](ValueId id) { return graph.type(id).is_static(); })) return;
  const std::vector<TensorType> types = ops::infer_types(graph, node);
  for (size_t k = 0; k < types.size(); ++k) {
    Shape& shape = graph.values[node.outputs[k]].type.shape;
    require(types[k].shape.size() == shape.size(),
            "its output's rank depends on sizes that are computed: give it explicit axes");
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == kDynamic) shape[axis] = types[k].shape[axis];
    }
  }
}

}  // namespace

void run_on_subgraphs(Graph& graph, Node& node, const std::function<void(Graph&)>& pass) {
  for (Graph& subgraph : node.subgraphs) {
    subgraph.folding_budget = graph.folding_budget;
    pass(subgraph);
    graph.folding_budget = subgraph.folding_budget;
  }
}

Rewriter::Rewriter(Graph& graph) : build_(graph) {
  build_.folding();
  const Uses uses(graph);
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    readers_.push_back(static_cast<int>(uses.consumers(id).size()) + (uses.is_output(id) ? 1 : 0));
  }
}

void Rewriter::run(Graph& graph, const std::vector<Rule>& rules) {
  Rewriter rewriter(graph);
  for (Node& node : std::exchange(graph.nodes, {})) {
    run_on_subgraphs(graph, node, [&](Graph& subgraph) { run(subgraph, rules); });
    const std::string context = describe(node);
    with_context(context, [&] { rewriter.rewrite(std::move(node), rules); });
  }
  rewriter.index_new_nodes();
  for (ValueId& id : graph.outputs) id = rewriter.current(id);
}

void Rewriter::rewrite(Node node, const std::vector<Rule>& rules) {
  index_new_nodes();
  for (ValueId& id : node.inputs) id = current(id);
  sharpen_types(build_.graph(), node);
  if (ops::try_fold(build_.graph(), node, ops::Folding::kKeepDequantize)) return;
  for (const Rule& rule : rules) {
    if (node.outputs.size() != 1) break;
    build_.named(node.name);
    const ValueId replacement = rule(*this, node);
    index_new_nodes();
    if (replacement == kNoValue) continue;
    replacements_[node.outputs[0]] = replacement;
    readers_[replacement] += readers_[node.outputs[0]];
    for (const ValueId id : node.inputs) {
      if (id == replacement) --readers_[id];
    }
    return;
  }
  build_.graph().nodes.push_back(std::move(node));
}

void Rewriter::index_new_nodes() {
  const size_t known_values = readers_.size();
  producers_.resize(graph().values.size(), Uses::kNoNode);
  readers_.resize(graph().values.size(), 0);
  replacements_.resize(graph().values.size(), kNoValue);
  for (; indexed_nodes_ < graph().nodes.size(); ++indexed_nodes_) {
    const Node& node = graph().nodes[indexed_nodes_];
    for (const ValueId id : node.outputs) producers_[id] = static_cast<int>(indexed_nodes_);
    for (const ValueId id : node.inputs) {
      if (id >= static_cast<ValueId>(known_values)) ++readers_[id];
    }
  }
}

ValueId Rewriter::current(ValueId id) const {
  return id == kNoValue || replacements_[id] == kNoValue ? id : replacements_[id];
}

const Node* Rewriter::definition(ValueId id) const {
  if (id == kNoValue || id >= std::ssize(producers_) || producers_[id] == Uses::kNoNode) return nullptr;
  return &graph().nodes[producers_[id]];
}

std::optional<Node> Rewriter::producer(ValueId id, std::string_view op) const {
  const Node* node = definition(id);
  return node != nullptr && node->op == op ? std::optional(*node) : std::nullopt;
}

std::optional<Node> Rewriter::private_producer(ValueId id, std::string_view op) const {
  std::optional<Node> node = producer(id, op);
  return node && readers_[id] == 1 ? node : std::nullopt;
}

}  // namespace vtakit::passes
