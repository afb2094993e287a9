#include "outcome.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "compiler/passes/passes.h"
#include "compiler/vta/stored/verifier.h"
#include "simulator/behavioural/simulator.h"

namespace vtakit::placement {
namespace {

using Values = std::map<ValueId, Tensor>;

Values bind_inputs(const Graph& graph, const std::vector<Tensor>& inputs) {
  Values values;
  for (size_t i = 0; i < inputs.size(); ++i) values[graph.inputs[i]] = inputs[i];
  return values;
}

// Calls `copy` with each row of a tensor, on the host and in the first row of the hardware's batch.
void for_each_row(const Config& config, const accel::DeviceTensor& place, Tensor tensor, Bytes& window,
                  const std::function<void(std::byte* host, std::byte* device)>& copy) {
  require(std::ssize(tensor.bytes()) == place.rows * place.row_bytes,
          "a tensor of {} bytes is not {} rows of {}", tensor.bytes().size(), place.rows, place.row_bytes);
  for (int64_t row = 0; row < place.rows; ++row) {
    copy(&tensor.bytes()[row * place.row_bytes],
         &window.at(place.address + row * config.batch() * place.row_bytes));
  }
}

void launch(const Placement& placement, const Config& config, const Node& node, Values& values,
            const Tampering& after_launch) {
  const Graph& graph = placement.graph;
  const auto index = static_cast<int>(node.attributes.integer("index"));
  const accel::Launch& launch = placement.program.launches.at(index);
  Bytes window = placement.program.image;
  window.resize(placement.program.window_bytes, std::byte{0x5a});
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const ValueId id = node.inputs[i];
    const accel::DeviceTensor& place = launch.inputs.at(i);
    for_each_row(config, place, graph.constant(id) != nullptr ? *graph.constant(id) : values.at(id), window,
                 [&](std::byte* host, std::byte* device) { std::memcpy(device, host, place.row_bytes); });
  }
  Bytes before = window;
  Simulator(config).run(window, launch.program_address, launch.instruction_count);
  if (after_launch) after_launch(launch, window);
  stored::Verifier(config, placement.verify_section()).check_launch(index, before, window, 1);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const ValueId id = node.outputs[i];
    const accel::DeviceTensor& place = launch.outputs.at(i);
    values[id] = Tensor(graph.type(id).dtype, graph.type(id).shape);
    for_each_row(config, place, values[id], window,
                 [&](std::byte* host, std::byte* device) { std::memcpy(host, device, place.row_bytes); });
  }
}

double largest_difference(const Tensor& a, const Tensor& b) {
  require(a.shape() == b.shape() && a.dtype() == b.dtype(), "an output is {}, not {}",
          format_shape(a.shape()), format_shape(b.shape()));
  double largest = 0;
  for (int64_t i = 0; i < a.count(); ++i) {
    require(std::isfinite(a.as_double(i)), "an output is not finite");
    largest = std::max(largest, std::abs(a.as_double(i) - b.as_double(i)));
  }
  return largest;
}

double share_beyond(const Tensor& a, const Tensor& b, double distance) {
  double count = 0;
  for (int64_t i = 0; i < a.count(); ++i)
    count += std::abs(a.as_double(i) - b.as_double(i)) > distance ? 1 : 0;
  return count / static_cast<double>(a.count());
}

}  // namespace

double Outcome::worst_steps() const { return std::ranges::max(steps_apart); }

const Row& Outcome::row(const std::string& name) const {
  const auto found = std::ranges::find(placement.rows, name, &Row::name);
  require(found != placement.rows.end(), "the report has no row {}", name);
  return *found;
}

std::vector<std::string> Outcome::strategies() const {
  std::vector<std::string> names;
  for (const accel::Launch& launch : placement.program.launches) {
    for (const accel::CompiledLayer& layer : launch.layers) names.push_back(layer.strategy);
  }
  return names;
}

Placement simplify_and_place(const Net& net, const Config& config, const Options& options) {
  Graph graph = net.graph();
  simplify(graph);
  Placement placement = place(std::move(graph), config, options);
  verify(placement.graph);
  for (const Row& row : placement.rows) {
    require(!(row.is_accelerated() ? row.strategy_text() : row.reason).empty(), "the row {} explains nothing",
            row.name);
  }
  return placement;
}

std::vector<Tensor> execute(const Placement& placement, const Config& config,
                            const std::vector<Tensor>& inputs, const Tampering& after_launch) {
  const Graph& graph = placement.graph;
  Values values = bind_inputs(graph, inputs);
  for (const Node& node : graph.nodes) {
    if (node.op == kLaunchOp) {
      launch(placement, config, node, values, after_launch);
    } else {
      evaluate_node(graph, node, values);
    }
  }
  std::vector<Tensor> outputs;
  for (const ValueId id : graph.outputs) outputs.push_back(values.at(id));
  return outputs;
}

uint64_t from_environment(const char* name, uint64_t fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : fallback;
}

Outcome run(const Net& net, const Config& config, const Options& options) {
  Outcome outcome{simplify_and_place(net, config, options)};
  outcome.outputs = execute(outcome.placement, config, net.inputs());

  const Graph& graph = net.graph();
  outcome.steps_apart.resize(graph.outputs.size());
  outcome.share_unequal = outcome.share_far = outcome.steps_apart;
  Values values = bind_inputs(graph, net.inputs());
  for (const Node& node : graph.nodes) {
    const ValueId id = node.outputs[0];
    evaluate_node(graph, node, values);
    const Tensor expected = values.at(id);
    for (size_t k = 0; k < graph.outputs.size(); ++k) {
      if (graph.outputs[k] != id) continue;
      outcome.steps_apart[k] = largest_difference(outcome.outputs[k], expected) / net.step(id);
      outcome.share_unequal[k] = share_beyond(outcome.outputs[k], expected, steps(0) * net.step(id));
      outcome.share_far[k] = share_beyond(outcome.outputs[k], expected, steps(1) * net.step(id));
      values[id] = outcome.outputs[k];
    }
  }
  return outcome;
}

}  // namespace vtakit::placement
