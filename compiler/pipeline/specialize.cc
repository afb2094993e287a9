#include "compiler/pipeline/specialize.h"

#include <algorithm>
#include <optional>

#include "compiler/frontend/source/source.h"
#include "compiler/passes/passes.h"
#include "compiler/pipeline/independence.h"
#include "runtime/module/samples.h"

namespace vtakit {
namespace {

// Nothing if the model does not take such inputs.
std::optional<Graph> try_import(const ParsedModel& model, const ImportOptions& options) {
  try {
    return model.import(options);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool has_symbolic_rows(const Value& input) {
  return !input.type.shape.empty() && input.type.shape[0] == kDynamic;
}

// `graph`'s input shapes, with twice the rows.
ImportOptions with_more_rows(const ParsedModel& model, const Graph& graph) {
  const std::vector<Value> inputs = model.inputs();
  ImportOptions doubled;
  std::vector<int64_t*> rows;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Shape& shape = doubled.shapes[inputs[i].name] = graph.type(graph.inputs[i]).shape;
    if (has_symbolic_rows(inputs[i]) && !shape.empty()) rows.push_back(shape.data());
  }
  // An input of one row beside longer ones is shared by their rows.
  const bool has_longer = std::ranges::any_of(rows, [](const int64_t* count) { return *count > 1; });
  for (int64_t* count : rows) *count *= has_longer && *count == 1 ? 1 : 2;
  return doubled;
}

}  // namespace

std::vector<runtime::Port> input_ports(const ParsedModel& model, std::span<const Tensor> inputs) {
  std::vector<runtime::Port> ports;
  for (const Value& input : model.inputs()) {
    const bool is_recorded = model.source().metadata.properties.contains(rows_interact_key(input.name));
    ports.push_back(
        {input.name, input.type.dtype, input.type.shape, is_recorded && !has_symbolic_rows(input)});
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!model.declares_shape(i)) ports.at(i).shape = inputs[i].shape();
  }
  return ports;
}

Graph import_for(const ParsedModel& model, std::span<const Tensor> inputs) {
  const std::vector<runtime::Port> ports = input_ports(model, inputs);
  ImportOptions one_sample;
  ImportOptions whole;
  for (size_t i = 0; i < ports.size(); ++i) {
    const std::string& name = ports[i].name;
    const runtime::Stack stack = runtime::fit_input(ports[i], inputs[i]);
    const bool fills_symbolic_axis =
        stack.samples > 1 && !stack.has_own_axis && ports[i].shape[0] == kDynamic;
    one_sample.shapes[name] = stack.sample_shape;
    whole.shapes[name] = fills_symbolic_axis ? stack.tensor.shape() : stack.sample_shape;
    if (stack.samples == 1) one_sample.values[name] = stack.tensor.reshaped(stack.sample_shape);
    if (stack.samples == 1 || fills_symbolic_axis)
      whole.values[name] = stack.tensor.reshaped(whole.shapes[name]);
  }
  if (whole.shapes == one_sample.shapes) return model.import(one_sample);

  std::optional<Graph> for_one = try_import(model, one_sample);
  if (!for_one) return model.import(whole);
  // Exporters often call the first axis symbolic, and yet reshape to a batch of one.
  std::optional<Graph> for_all = try_import(model, whole);
  const bool stacked = !for_all || samples_are_independent(*for_one, *for_all);
  return *std::move(stacked ? for_one : for_all);
}

bool rows_interact(const ParsedModel& model, const Graph& graph) {
  if (std::ranges::none_of(model.inputs(), has_symbolic_rows)) return false;
  const std::optional<Graph> twice = try_import(model, with_more_rows(model, graph));
  return twice && !samples_are_independent(graph, *twice);
}

bool rows_interact(const ParsedModel& model, std::span<const Tensor> row) {
  const std::vector<Value> inputs = model.inputs();
  if (std::ranges::none_of(inputs, has_symbolic_rows)) return false;
  ImportOptions options;
  for (size_t i = 0; i < inputs.size(); ++i) {
    options.shapes[inputs[i].name] = row[i].shape();
    if (!has_symbolic_rows(inputs[i])) options.values[inputs[i].name] = row[i];
  }
  // A window along time, for one, does not fit a single row.
  std::optional<Graph> graph = try_import(model, options);
  if (!graph) return true;
  std::optional<Graph> twice = try_import(model, with_more_rows(model, *graph));
  if (!twice) return false;
  // Dynamic quantisation gives all rows one scale, but does not make them a sequence.
  if (std::ranges::count(graph->nodes, "DynamicQuantizeLinear", &Node::op) > 0) {
    restore_floats(*graph);
    restore_floats(*twice);
  }
  return !samples_are_independent(*graph, *twice);
}

std::string rows_interact_key(const std::string& input) { return "vtakit.rows_interact." + input; }

void mark_interacting_rows(const ParsedModel& model, std::span<runtime::Port> inputs) {
  const std::vector<Value> declared = model.inputs();
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i].rows_interact |= has_symbolic_rows(declared[i]);
}

}  // namespace vtakit
