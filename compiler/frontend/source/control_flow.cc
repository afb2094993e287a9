// If, Loop and Scan become the graph IR's If and Loop, whose subgraphs take all that they read as inputs.
#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "compiler/frontend/source/idioms.h"
#include "compiler/frontend/source/scope.h"
#include "compiler/ops/definition.h"
#include "compiler/ops/operators.h"

namespace vtakit::importer {
namespace {

using Names = std::set<std::string>;

const SourceGraph& subgraph(const SourceNode& source, const std::string& name) {
  require(source.graphs.contains(name), "attribute '{}' is missing", name);
  return source.graphs.at(name);
}

ValueId as_scalar(Builder& build, ValueId id, DType type, std::string_view what) {
  require(id != kNoValue && build.type(id).dtype == type, "its {} must be one {}", what, name_of(type));
  return build.type(id).rank() == 0 ? id : build.add("Reshape", {id, build.ints({})});
}

// Binds `names` inside a subgraph: constants as constants, and the rest as new inputs, whose outer values it
// returns.
ValueIds capture(Scope& outer, Scope& inner, const Names& names) {
  const Graph& from = outer.build().graph();
  Graph& to = inner.build().graph();
  ValueIds arguments;
  const auto pass_in = [&](ValueId id, const std::string& name) {
    if (id == kNoValue) return kNoValue;
    if (const Tensor* constant = from.constant(id)) return to.add_constant(*constant, name);
    arguments.push_back(id);
    return to.add_input(name, from.type(id));
  };
  for (const std::string& name : names) {
    const ValueId id = outer.find(name);
    if (is_sequence(id)) {
      ValueIds elements = outer.sequences().elements(id);
      for (ValueId& element : elements) element = pass_in(element, name);
      inner.bind(name, inner.sequences().add(std::move(elements)));
    } else {
      inner.bind(name, pass_in(id, name));
    }
  }
  return arguments;
}

// What one iteration leaves.
struct Iteration {
  ValueId condition;
  ValueIds carried;
  ValueIds rows;  // One for each scan output.
};

struct LoopSpec {
  std::string name;
  ValueId trips;
  ValueId condition;
  ValueIds carried;
  // Outer values that `iterate` needs besides the captures.
  ValueIds arguments;
  const SourceGraph& body;
  // Takes the body's inputs: iteration, condition, carried..., arguments...
  std::function<Iteration(Scope& inner, const ValueIds& inputs)> iterate;
  // How many such loops the one node becomes.
  int64_t copies = 1;
};

// Builds a Loop, and returns the final carried values and then the stacked rows of each scan output.
class LoopBuilder {
 public:
  LoopBuilder(Scope& scope, const LoopSpec& spec) : scope_(scope), spec_(spec) {
    for (const ValueId id : spec.carried) {
      require(id != kNoValue, "a carried value is missing");
      carried_types_.push_back(scope.build().type(id));
    }
  }

  ValueIds build() {
    // A size that an iteration changes is dynamic, which may make other sizes so in turn.
    while (!try_body()) {
    }
    return scope_.build().add(std::move(loop_), std::ssize(spec_.carried) + std::ssize(row_types_));
  }

  const std::vector<TensorType>& row_types() const { return row_types_; }

 private:
  // Returns whether the body gives back the types that it was built for.
  bool try_body() {
    loop_ = {
        .op = "Loop", .name = spec_.name, .inputs = {spec_.trips, spec_.condition}, .subgraphs = {Graph()}};
    Graph& body = loop_.subgraphs[0];
    Scope inner = scope_.nested(body, spec_.copies * ++attempts_);
    body.add_input("iteration", {DType::kInt64, {}});
    body.add_input("condition", {DType::kBool, {}});
    for (const TensorType& type : carried_types_) body.add_input({}, type);
    for (const ValueId id : spec_.arguments) body.add_input({}, scope_.build().type(id));
    const ValueIds inputs = body.inputs;
    const ValueIds captured = capture(scope_, inner, spec_.body.captures);
    for (const ValueIds* ids : {&spec_.carried, &spec_.arguments, &captured}) {
      loop_.inputs.insert(loop_.inputs.end(), ids->begin(), ids->end());
    }

    const Iteration iteration = spec_.iterate(inner, inputs);
    body.outputs = {iteration.condition};
    bool is_stable = true;
    for (size_t k = 0; k < carried_types_.size(); ++k) {
      body.outputs.push_back(iteration.carried[k]);
      const TensorType common = ops::common_type(carried_types_[k], body.type(iteration.carried[k]));
      is_stable = std::exchange(carried_types_[k], common) == common && is_stable;
    }
    if (!is_stable) return false;
    for (const ValueId row : iteration.rows) {
      body.outputs.push_back(row);
      row_types_.push_back(body.type(row));
    }
    if (!row_types_.empty()) loop_.attributes.set({"scan_outputs", std::ssize(row_types_)});
    return true;
  }

  Scope& scope_;
  const LoopSpec& spec_;
  std::vector<TensorType> carried_types_;
  std::vector<TensorType> row_types_;
  Node loop_;
  int64_t attempts_ = 0;
};

Iteration split_outputs(ValueId condition, const ValueIds& outputs, size_t first, size_t carried) {
  require(outputs.size() >= first + carried, "its body has {} outputs, too few for {} carried values",
          outputs.size(), carried);
  const auto rows = outputs.begin() + static_cast<int>(first + carried);
  return {condition, {outputs.begin() + static_cast<int>(first), rows}, {rows, outputs.end()}};
}

// Gives stacks whose height is known a static shape.
void fix_heights(Builder& build, const std::vector<TensorType>& row_types, int64_t height,
                 ValueIds& outputs) {
  for (size_t k = 0; k < row_types.size(); ++k) {
    if (!row_types[k].is_static()) continue;
    Ints shape = row_types[k].shape;
    shape.insert(shape.begin(), height);
    ValueId& stack = outputs[outputs.size() - row_types.size() + k];
    stack = build.add("Reshape", {stack, build.ints(shape)}, {{"allowzero", 1}});
  }
}

// Moves the first axis of a scan output to `axis`, after reversing it if asked.
ValueId arrange_scan_output(Builder& build, ValueId stack, int64_t axis, bool reverse) {
  if (reverse) {
    stack = build.add("Slice",
                      {stack, build.ints({-1}), build.ints({INT64_MIN}), build.ints({0}), build.ints({-1})});
  }
  Ints perm(build.type(stack).rank());
  std::iota(perm.begin(), perm.end(), 0);
  std::rotate(perm.begin(), perm.begin() + 1, perm.begin() + 1 + ops::axis_in(std::ssize(perm), axis));
  return build.add("Transpose", {stack}, {{"perm", perm}});
}

Ints list_attribute(const Node& node, std::string_view name, size_t count) {
  Ints values = node.attributes.ints(name, Ints(count, 0));
  require(values.size() == count, "'{}' has {} values, and must have {}", name, values.size(), count);
  return values;
}

ValueIds scan_sequence(Scope& scope, const Node& node, const ValueIds& inputs, const SourceGraph& body,
                       int64_t copies = 1) {
  const int64_t sequences = node.attributes.integer("num_scan_inputs");
  require(sequences > 0 && sequences <= std::ssize(inputs) && inputs.size() == body.inputs.size() &&
              std::ranges::count(inputs, kNoValue) == 0,
          "its inputs do not fit 'num_scan_inputs' and its body");
  const size_t states = inputs.size() - sequences;
  const Ints axes = list_attribute(node, "scan_input_axes", sequences);
  const Ints reversed =
      list_attribute(node, scope.opset() < 9 ? "directions" : "scan_input_directions", sequences);
  const auto iterate = [&](Scope& inner, const ValueIds& given) {
    Builder& build = inner.build().named(node.name);
    const ValueId from_end = build.add("Sub", {build.scalar(DType::kInt64, -1), given[0]});
    for (size_t k = 0; k < body.inputs.size(); ++k) {
      const ValueId whole = given[2 + k];
      inner.bind(body.inputs[k].name,
                 k < states ? whole
                            : build.add("Gather", {whole, reversed[k - states] != 0 ? from_end : given[0]},
                                        {{"axis", axes[k - states]}}));
    }
    return split_outputs(given[1], inner.import(body), 0, states);
  };

  Builder& build = scope.build();
  const auto first_sequence = inputs.end() - sequences;
  const LoopSpec spec{node.name,
                      axis_size(build, *first_sequence, axes[0]),
                      build.scalar(DType::kBool, 1),
                      {inputs.begin(), first_sequence},
                      {first_sequence, inputs.end()},
                      body,
                      iterate,
                      copies};
  LoopBuilder loop(scope, spec);
  ValueIds outputs = loop.build();
  if (const Tensor* trips = build.graph().constant(spec.trips)) {
    fix_heights(build, loop.row_types(), trips->as_int(0), outputs);
  }
  const Ints output_axes = list_attribute(node, "scan_output_axes", outputs.size() - states);
  const Ints output_reversed = list_attribute(node, "scan_output_directions", outputs.size() - states);
  for (size_t k = 0; k < output_axes.size(); ++k) {
    outputs[states + k] =
        arrange_scan_output(build, outputs[states + k], output_axes[k], output_reversed[k] != 0);
  }
  return outputs;
}

// In opset 8 every input and output has a batch axis in front.
ValueIds scan_batch(Scope& scope, const Node& node, const SourceGraph& body) {
  Builder& build = scope.build();
  require(node.input(0) == kNoValue, "'sequence_lens' is not supported");
  require(node.input(1) != kNoValue && build.type(node.inputs[1]).rank() > 0, "input 1 has no batch axis");
  const int64_t batch = build.type(node.inputs[1]).shape[0];
  constexpr int64_t kMaxBatch = 1024;
  require(batch > 0 && batch <= kMaxBatch, "its batch must be static, and from 1 to {}", kMaxBatch);
  std::vector<ValueIds> parts;
  for (int64_t sample = 0; sample < batch; ++sample) {
    ValueIds inputs(node.inputs.begin() + 1, node.inputs.end());
    for (ValueId& id : inputs)
      id = build.add("Gather", {id, build.scalar(DType::kInt64, static_cast<double>(sample))});
    const ValueIds outputs = scan_sequence(scope, node, inputs, body, batch);
    parts.resize(outputs.size());
    for (size_t k = 0; k < outputs.size(); ++k)
      parts[k].push_back(build.add("Unsqueeze", {outputs[k], build.ints({0})}));
  }
  ValueIds outputs;
  for (const ValueIds& samples : parts) outputs.push_back(build.add("Concat", samples, {{"axis", 0}}));
  return outputs;
}

}  // namespace

ValueIds import_if(Scope& scope, const Node& node, const SourceNode& source) {
  Builder& build = scope.build();
  const SourceGraph* branches[] = {&subgraph(source, "then_branch"), &subgraph(source, "else_branch")};
  const ValueId condition = as_scalar(build, node.input(0), DType::kBool, "condition");

  // The branch that is not taken often makes no sense for these shapes, so it is not even looked at.
  if (const Tensor* known = build.graph().constant(condition)) {
    const SourceGraph& taken = *branches[known->as_int(0) != 0 ? 0 : 1];
    Scope inner = scope.nested(build.graph());
    for (const std::string& name : taken.captures) inner.bind(name, scope.find(name));
    return inner.import(taken);
  }

  Names captures = branches[0]->captures;
  captures.insert(branches[1]->captures.begin(), branches[1]->captures.end());
  Node choice{.op = "If", .name = node.name};
  for (const SourceGraph* branch : branches) {
    Graph& graph = choice.subgraphs.emplace_back();
    Scope inner = scope.nested(graph);
    choice.inputs = capture(scope, inner, captures);
    graph.outputs = inner.import(*branch);
  }
  choice.inputs.insert(choice.inputs.begin(), condition);
  return build.add(std::move(choice), std::ssize(branches[0]->outputs));
}

ValueIds import_loop(Scope& scope, const Node& node, const SourceNode& source) {
  Builder& build = scope.build();
  const SourceGraph& body = subgraph(source, "body");
  require(node.inputs.size() >= 2 && node.inputs.size() == body.inputs.size(),
          "it has {} inputs, and its body {}", node.inputs.size(), body.inputs.size());
  const bool has_trips = node.inputs[0] != kNoValue;
  const bool has_condition = node.inputs[1] != kNoValue;
  bool stays_true = false;
  const auto iterate = [&](Scope& inner, const ValueIds& given) {
    Builder& inside = inner.build().named(node.name);
    for (size_t k = 0; k < body.inputs.size(); ++k) {
      const bool wants_list = k < 2 && body.inputs[k].shape && body.inputs[k].shape->size() == 1;
      inner.bind(body.inputs[k].name,
                 wants_list ? inside.add("Reshape", {given[k], inside.ints({1})}) : given[k]);
    }
    Iteration iteration = split_outputs(kNoValue, inner.import(body), 1, given.size() - 2);
    iteration.condition = as_scalar(inside, inner.find(body.outputs[0]), DType::kBool, "body's condition");
    const Tensor* known = inside.graph().constant(iteration.condition);
    stays_true = iteration.condition == given[1] || (known != nullptr && known->as_int(0) != 0);
    return iteration;
  };
  const LoopSpec spec{node.name,
                      has_trips ? as_scalar(build, node.inputs[0], DType::kInt64, "trip count")
                                : build.constant(Tensor::of<int64_t>({}, {INT64_MAX})),
                      has_condition ? as_scalar(build, node.inputs[1], DType::kBool, "condition")
                                    : build.scalar(DType::kBool, 1),
                      {node.inputs.begin() + 2, node.inputs.end()},
                      {},
                      body,
                      iterate};
  LoopBuilder loop(scope, spec);
  ValueIds outputs = loop.build();
  const Tensor* trips = build.graph().constant(spec.trips);
  const Tensor* starts = build.graph().constant(spec.condition);
  if (stays_true && trips != nullptr && starts != nullptr && starts->as_int(0) != 0) {
    require(has_trips, "it never ends: it has no trip count, and its condition is always true");
    fix_heights(build, loop.row_types(), std::max<int64_t>(trips->as_int(0), 0), outputs);
  }
  return outputs;
}

ValueIds import_scan(Scope& scope, const Node& node, const SourceNode& source) {
  const SourceGraph& body = subgraph(source, "body");
  return scope.opset() < 9 ? scan_batch(scope, node, body) : scan_sequence(scope, node, node.inputs, body);
}

}  // namespace vtakit::importer
