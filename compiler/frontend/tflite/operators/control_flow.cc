// Operators that run subgraphs, and the variables that subgraphs share.
#include "compiler/frontend/tflite/translation.h"

namespace vtakit::tflite {
namespace {

using Values = std::vector<Value>;

int64_t subgraph_of(const Call& call, size_t index) {
  require(index < call.operation().subgraphs.size(), "it names no subgraph");
  return call.operation().subgraphs[index];
}

Values arguments_from(Call& call, size_t first) {
  Values arguments;
  for (size_t k = first; k < call.operation().inputs.size(); ++k) arguments.push_back(call.value(k).shared());
  return arguments;
}

Values run_subgraph(Call& call, size_t index, const Values& arguments, size_t output_count) {
  Values outputs = translate(call.context(), subgraph_of(call, index), arguments);
  require(outputs.size() == output_count, "its subgraph has {} outputs, not {}", outputs.size(),
          output_count);
  return outputs;
}

// A composite operator's subgraph says what it computes. That of CALL_ONCE gives variables their first
// values.
void inline_subgraph(Call& call) {
  Values outputs = run_subgraph(call, 0, arguments_from(call, 0), call.operation().outputs.size());
  for (size_t k = 0; k < outputs.size(); ++k) call.give_value(std::move(outputs[k]), k);
}

void branch(Call& call) {
  const size_t count = call.operation().outputs.size();
  const auto side = [&](size_t index) {
    return call.body(0, [&](const Texts&) {
      Texts names;
      for (Value& output : run_subgraph(call, index, arguments_from(call, 1), count))
        names.push_back(output.stored(call));
      return names;
    });
  };
  const Texts results = call.add({.op = "If",
                                  .inputs = {call.stored(0)},
                                  .graphs = {{"then_branch", side(0)}, {"else_branch", side(1)}}},
                                 count);
  for (size_t k = 0; k < count; ++k) call.give_stored(results[k], {}, k);
}

// TFLite carries all that a body reads. What the body hands back untouched stays outside, where weights and
// shapes remain constants.
void loop(Call& call) {
  Values values = arguments_from(call, 0);
  const Subgraph& body = call.context().model.subgraphs[subgraph_of(call, 1)];
  require(body.inputs.size() == values.size() && body.outputs.size() == values.size(),
          "it carries {} values, but its body takes {} and gives {}", values.size(), body.inputs.size(),
          body.outputs.size());
  const auto goes_on = [&](const Values& state) { return run_subgraph(call, 0, state, 1)[0].stored(call); };
  std::vector<size_t> carried;
  Texts inputs{"", goes_on(values)};
  for (size_t k = 0; k < values.size(); ++k) {
    if (body.inputs[k] == body.outputs[k]) continue;
    carried.push_back(k);
    inputs.push_back(call.stored(k));
  }
  const auto carry = [&](const Texts& names, size_t first) {
    for (size_t k = 0; k < carried.size(); ++k) values[carried[k]] = Value(names[first + k]);
  };

  const importer::SourceGraph step = call.body(inputs.size(), [&](const Texts& given) {
    carry(given, 2);
    Values next = run_subgraph(call, 1, values, values.size());
    Texts outputs{goes_on(next)};
    for (const size_t k : carried) outputs.push_back(next[k].stored(call));
    return outputs;
  });
  carry(call.add({.op = "Loop", .inputs = inputs, .graphs = {{"body", step}}}, carried.size()), 0);
  for (size_t k = 0; k < values.size(); ++k) call.give_value(values[k], k);
}

// A handle is no tensor of the graph: it is only the name under which the variable is kept.
void variable_handle(Call& call) {
  const Attributes& options = call.operation().options;
  const Name handle = options.text("container", "") + "/" + options.text("name", "");
  call.budget().spend(std::ssize(handle));
  call.give_value(Value(handle));
}

void read_variable(Call& call) {
  const std::map<Name, Value>& variables = call.context().variables;
  const auto found = variables.find(call.value(0).name());
  call.give_value(found != variables.end() ? found->second
                                           : Value(initial_state(call.result(), call.budget())));
}

void assign_variable(Call& call) {
  Context& context = call.context();
  require(context.draft.graph == &context.draft.model.graph, "inside IF or WHILE it is not supported");
  context.variables[call.value(0).name()] = call.value(1).shared();
}

constexpr Translation kControlFlow[] = {
    {"ASSIGN_VARIABLE", assign_variable},
    {"CALL_ONCE", inline_subgraph},
    {"IF", branch},
    {"READ_VARIABLE", read_variable},
    {"STABLEHLO_COMPOSITE", inline_subgraph},
    {"VAR_HANDLE", variable_handle},
    {"WHILE", loop},
};

}  // namespace

Translations control_flow_translations() { return kControlFlow; }

}  // namespace vtakit::tflite
