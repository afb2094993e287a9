#include "compiler/frontend/source/scope.h"

#include <algorithm>

namespace vtakit::importer {

Scope::Scope(ImportState& state, Graph& graph) : state_(state), build_(graph), opset_(state.model.opset) {
  build_.folding();
  graph.folding_budget = state.folding_budget;
}

Scope Scope::nested(Graph& graph, int64_t copies) const {
  constexpr int64_t kMaxCopies = 2048;
  require(depth_ < kMaxNesting, "subgraphs and functions are nested past the limit of {}", kMaxNesting);
  require(copies_ * copies <= kMaxCopies,
          "its nested loops take the importer past the limit of {} passes over a body", kMaxCopies);
  Scope inner(state_, graph);
  inner.copies_ = copies_ * copies;
  inner.opset_ = opset_;
  inner.depth_ = depth_ + 1;
  inner.call_attributes_ = call_attributes_;
  inner.name_prefix_ = name_prefix_;
  return inner;
}

ValueId Scope::find(const std::string& name) const {
  if (name.empty()) return kNoValue;
  const auto found = values_.find(name);
  require(found != values_.end(), "value '{}' is read, but is no input, initialiser or output of a node",
          name);
  return found->second;
}

ValueIds Scope::import(const SourceGraph& source) {
  ValueIds outputs = import_nodes(source);
  require_tensors(outputs, "output");
  return outputs;
}

ValueIds Scope::import_nodes(const SourceGraph& source) {
  for (const auto& [name, tensor] : source.initializers)
    bind(name, build_.graph().add_constant(tensor, name));
  for (const SourceNode& node : source.nodes) {
    import_node(node);
    int64_t& budget = build_.graph().folding_budget;
    budget = state_.folding_budget = std::min(budget, state_.folding_budget);
  }
  ValueIds outputs;
  for (const std::string& name : source.outputs) {
    outputs.push_back(find(name));
    require(outputs.back() != kNoValue, "output {} has no value", outputs.size() - 1);
  }
  return outputs;
}

void Scope::import_node(const SourceNode& source) {
  count_nodes(1);
  Node node{.op = source.op, .name = layer_name(source), .attributes = attributes_of(source)};
  build_.named(node.name);
  int output_count = std::ssize(source.outputs);
  while (source.outputs[output_count - 1].empty()) --output_count;

  const ValueIds outputs = with_context(describe(node), [&] {
    for (const std::string& input : source.inputs) node.inputs.push_back(find(input));
    if (node.op == "If" || node.op == "Loop" || node.op == "Scan") require_tensors(node.inputs, "input");
    const auto& functions = state_.model.functions;
    ValueIds ids = functions.contains(node.op) ? call_function(functions.at(node.op), node)
                   : node.op == "If"           ? import_if(*this, node, source)
                   : node.op == "Loop"         ? import_loop(*this, node, source)
                   : node.op == "Scan"         ? import_scan(*this, node, source)
                                               : import_operator(node, output_count);
    require(std::ssize(ids) >= output_count, "it has {} outputs, and gives only {}", output_count,
            ids.size());
    return ids;
  });
  for (int k = 0; k < output_count; ++k) {
    if (source.outputs[k].empty() || outputs[k] == kNoValue) continue;
    if (is_sequence(outputs[k])) {
      bind(source.outputs[k], outputs[k]);
      continue;
    }
    std::string& value_name = build_.graph().values[outputs[k]].name;
    if (value_name.empty()) value_name = source.outputs[k];
    bind(source.outputs[k], partial_shapes_.refine(build_, outputs[k]));
  }
}

void Scope::count_nodes(int64_t more) {
  state_.nodes += more;
  require(state_.nodes <= kMaxNodes, "the model is past the limit of {} nodes", kMaxNodes);
}

ValueIds Scope::import_operator(const Node& node, int output_count) {
  const int64_t before = std::ssize(build_.graph().nodes);
  ValueIds outputs = add_canonical({build_, opset_, node, output_count, &state_.sequences});
  // Some operators become many nodes.
  count_nodes(std::max<int64_t>(std::ssize(build_.graph().nodes) - before - 1, 0));
  return outputs;
}

ValueIds Scope::call_function(const SourceFunction& function, const Node& call) {
  const std::vector<SourceInput>& parameters = function.body.inputs;
  require(call.inputs.size() <= parameters.size(), "it has {} inputs, and takes at most {}",
          call.inputs.size(), parameters.size());
  Scope inner = nested(build_.graph());
  inner.opset_ = function.opset;
  inner.name_prefix_ = call.name + "/";
  inner.call_attributes_ = function.defaults;
  for (const Attribute& attribute : call.attributes.all()) inner.call_attributes_.set(attribute);
  for (size_t k = 0; k < parameters.size(); ++k) inner.bind(parameters[k].name, call.input(k));
  return inner.import_nodes(function.body);
}

Attributes Scope::attributes_of(const SourceNode& source) const {
  Attributes attributes = source.attributes;
  for (const auto& [name, reference] : source.references) {
    const auto given = std::ranges::find(call_attributes_.all(), reference, &Attribute::name);
    if (given != call_attributes_.all().end()) attributes.set({name, given->value});
  }
  return attributes;
}

// Reports list layers by name, so no two may share one.
std::string Scope::layer_name(const SourceNode& source) {
  const auto output = std::ranges::find_if_not(source.outputs, &std::string::empty);
  const std::string name = name_prefix_ + (source.name.empty() ? *output : source.name);
  const int earlier = state_.layer_names[name]++;
  return earlier == 0 ? name : fmt::format("{}#{}", name, earlier + 1);
}

}  // namespace vtakit::importer
