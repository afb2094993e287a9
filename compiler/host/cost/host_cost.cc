#include "compiler/host/cost/host_cost.h"

#include <algorithm>
#include <set>

#include "compiler/ops/operators.h"

namespace vtakit {
namespace {

// Loops nest, so their counts could pass any integer.
constexpr double kMostBytes = 0x1p60;

void add_bytes(HostWork& work, double bytes, int64_t times) {
  const double more = bytes * static_cast<double>(times);
  work.bytes = static_cast<int64_t>(std::min(static_cast<double>(work.bytes) + more, kMostBytes));
}

void add_transfers(HostWork& work, const TensorType& type, int64_t times) {
  if (type.is_static()) {
    auto bytes = static_cast<double>(size_of(type.dtype));
    for (const int64_t size : type.shape) bytes *= static_cast<double>(size);
    add_bytes(work, bytes, times);
  } else {
    work.is_lower_bound |= times > 0;
  }
}

// A loop's stack of rows is as high as its trips.
TensorType type_at_most(const Graph& graph, const Uses& uses, ValueId id) {
  TensorType type = graph.type(id);
  if (uses.producer(id) == Uses::kNoNode) return type;
  const Node& node = graph.nodes[uses.producer(id)];
  if (node.op == "Loop" && std::ranges::count(std::span(node.outputs).subspan(carried_count(node)), id) > 0)
    type.shape[0] = ops::trip_count(graph, node).value_or(kDynamic);
  return type;
}

// Of a table, such as a model's embeddings, a Gather reads no more than it gives.
bool looks_up(const Graph& graph, const Node& node, ValueId table) {
  return node.op == "Gather" && node.inputs[0] == table && graph.constant(table) != nullptr &&
         graph.type(node.outputs[0]).is_static() &&
         element_count(graph.type(node.outputs[0]).shape) < graph.constant(table)->count();
}

// All that the node does but to read its inputs and write its outputs.
void add_computation(HostWork& work, const Graph& graph, const Node& node) {
  work.macs += ops::multiply_adds(graph, node);
  int64_t inner_bytes = 0;
  for (const Graph& subgraph : node.subgraphs) {
    const HostWork inner = count_host_work(subgraph);
    inner_bytes = std::max(inner_bytes, inner.bytes);
    work.is_lower_bound |= inner.is_lower_bound;
    if (node.attributes.flag("rare_else")) break;
  }
  const std::optional<int64_t> trips = node.op == "Loop" ? ops::trip_count(graph, node) : 1;
  work.is_lower_bound |= !trips;
  add_bytes(work, static_cast<double>(inner_bytes), trips.value_or(1));
}

}  // namespace

HostWork count_host_work(const Graph& graph) {
  HostWork work;
  for (const Node& node : graph.nodes) add_computation(work, graph, node);
  const Uses uses(graph);
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    std::set<std::string_view> layers;
    for (const int consumer : uses.consumers(id)) {
      const Node& reader = graph.nodes[consumer];
      if (looks_up(graph, reader, id)) {
        add_transfers(work, graph.type(reader.outputs[0]), 1);
      } else {
        layers.insert(reader.name);
      }
    }
    if (uses.producer(id) != Uses::kNoNode) {
      layers.insert(graph.nodes[uses.producer(id)].name);
      if (layers.size() == 1 && !uses.is_output(id)) continue;
    }
    add_transfers(work, type_at_most(graph, uses, id), std::ssize(layers));
  }
  return work;
}

HostWork count_host_work(const Graph& graph, const Node& node) {
  HostWork work;
  add_computation(work, graph, node);
  for (const std::vector<ValueId>* ids : {&node.inputs, &node.outputs}) {
    for (const ValueId id : *ids) {
      if (id != kNoValue)
        add_transfers(work, graph.type(looks_up(graph, node, id) ? node.outputs[0] : id), 1);
    }
  }
  return work;
}

HostProcessor default_host() { return load_board("pynq-z1").host; }

double host_milliseconds(const HostWork& work, const HostProcessor& host, int64_t samples, int64_t launches) {
  const double cycles_per_sample = static_cast<double>(work.macs) / (host.macs_per_core_cycle * host.cores) +
                                   static_cast<double>(work.bytes) / host.bytes_per_cycle;
  return 1e-3 * (static_cast<double>(samples) * cycles_per_sample / host.mhz +
                 static_cast<double>(launches) * host.launch_microseconds);
}

}  // namespace vtakit
