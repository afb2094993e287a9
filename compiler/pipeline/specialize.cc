#include "compiler/pipeline/specialize.h"

#include <optional>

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

}  // namespace

std::vector<runtime::Port> input_ports(const ParsedModel& model, std::span<const Tensor> inputs) {
  std::vector<runtime::Port> ports;
  for (const Value& input : model.inputs()) ports.push_back({input.name, input.type.dtype, input.type.shape});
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

bool may_mix_samples(const ParsedModel& model, const Graph& for_one) {
  ImportOptions two_samples;
  for (const Value& input : model.inputs()) {
    if (input.type.shape.empty() || input.type.shape[0] != kDynamic) continue;
    (two_samples.shapes[input.name] = input.type.shape)[0] = 2;
  }
  if (two_samples.shapes.empty()) return false;
  const std::optional<Graph> for_two = try_import(model, two_samples);
  return for_two && !samples_are_independent(for_one, *for_two);
}

}  // namespace vtakit
