#include "compiler/vta/partition/launches.h"

#include <algorithm>
#include <set>

#include "compiler/ops/operators.h"
#include "compiler/passes/passes.h"
#include "compiler/vta/capabilities/constants.h"
#include "compiler/vta/partition/host_packing.h"

namespace vtakit::placement {
namespace {

// A conversion on the CPU is part of the node there that it serves, as far as the report goes.
void name_conversions_after_their_nodes(Graph& graph, const Plan& plan) {
  const Uses uses(graph);
  const auto lend_name = [&](int from, int to, std::string_view op) {
    if (to != Uses::kNoNode && plan.on_cpu[to] && graph.nodes[to].op == op)
      graph.nodes[to].name = graph.nodes[from].name;
  };
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const Node& node = graph.nodes[index];
    if (!plan.on_cpu[index] || node.op == "DequantizeLinear") continue;
    const int reader = uses.sole_consumer(node.outputs[0]);
    lend_name(index, reader, is_conversion(node) ? "DequantizeLinear" : "QuantizeLinear");
    for (const ValueId id : node.inputs) {
      if (id != kNoValue && !is_conversion(node)) lend_name(index, uses.producer(id), "DequantizeLinear");
    }
  }
}

class Rewriter {
 public:
  Rewriter(Graph& graph, const Config& config, Plan plan)
      : graph_(graph),
        config_(config),
        plan_(std::move(plan)),
        old_nodes_(std::exchange(graph.nodes, {})),
        build_(graph),
        last_launch_to_read_(plan_.activations.size()) {
    build_.folding();
    for (const PlannedLayer& planned : plan_.layers) {
      for (const accel::ActivationId id : plan_.wholes_read(planned.layer)) {
        last_launch_to_read_[id] = std::max(last_launch_to_read_[id], planned.launch);
      }
      last_writers_[plan_.whole_of(planned.layer.output)] = &planned;
      for (const int node : planned.nodes) {
        if (has_row(planned, node)) accelerated_names_.insert(old_nodes_[node].name);
      }
    }
  }

  Launches run() && {
    for (int launch = 0; launch < plan_.launch_count; ++launch) {
      keep_cpu_nodes(launch);
      add_launch(launch);
    }
    keep_cpu_nodes(plan_.launch_count);
    for (ValueId& id : graph_.outputs) id = current(id);
    remove_dead_code(graph_);
    result_.network.activations = std::move(plan_.activations);
    return std::move(result_);
  }

 private:
  // A layer's result is a new value once the host has unpacked it.
  ValueId current(ValueId id) const { return unpacked_.contains(id) ? unpacked_.at(id) : id; }

  bool has_row(const PlannedLayer& planned, int node) const {
    return !planned.is_copy && (node == planned.nodes.front() || !is_conversion(old_nodes_[node]));
  }

  void keep_cpu_nodes(int launches_before) {
    for (size_t index = 0; index < old_nodes_.size(); ++index) {
      if (!plan_.on_cpu[index] || plan_.launches_before[index] != launches_before) continue;
      Node node = old_nodes_[index];
      for (ValueId& id : node.inputs) id = current(id);
      if (accelerated_names_.contains(node.name)) node.name += "/host";
      if (node.op != "DequantizeLinear" || graph_.constant(node.inputs[0]) == nullptr) {
        Row& row = cpu_row(node.name);
        if (row.op.empty() || row.op.ends_with("uantizeLinear")) {
          row.op = node.op;
          row.reason = plan_.reasons[index].text;
          row.missing_extension = plan_.reasons[index].missing_extension;
        }
        row.macs += ops::multiply_adds(graph_, node);
      }
      graph_.nodes.push_back(std::move(node));
    }
  }

  Row& cpu_row(const std::string& name) {
    const auto [entry, is_new] = cpu_rows_.emplace(name, result_.rows.size());
    if (is_new) result_.rows.push_back({.name = name, .device = DeviceKind::kCpu});
    return result_.rows[entry->second];
  }

  // Runs `add_nodes`, and gives them a row if there are any.
  template <typename Function>
  ValueId host_step(const std::string& name, const char* op, const char* reason, Function add_nodes) {
    const size_t count = graph_.nodes.size();
    build_.named(name);
    const ValueId value = add_nodes();
    if (graph_.nodes.size() > count)
      cpu_row(name) = {.name = name, .op = op, .device = DeviceKind::kCpu, .reason = reason};
    return value;
  }

  ValueId packed_for(const accel::Layer& layer, accel::ActivationId id) {
    if (!packed_.contains(id)) {
      HostInput input = plan_.host_inputs.at(id);
      input.source = current(input.source);
      packed_[id] = host_step(layer.name + "/pack", "Pack", "the host lays out what the accelerator reads",
                              [&] { return pack(build_, config_, input); });
    }
    return packed_.at(id);
  }

  void add_rows(const PlannedLayer& planned) {
    if (planned.is_copy) {
      Row& row = result_.rows.emplace_back(
          Row{.name = planned.layer.name, .op = "Copy", .device = DeviceKind::kVta});
      row.bits = activation_bits(plan_.activations, planned.layer);
    }
    std::set<std::string> named;
    for (const int index : planned.nodes) {
      const Node& node = old_nodes_[index];
      const bool is_first = index == planned.nodes.front();
      if (!has_row(planned, index) || !named.insert(node.name).second) continue;
      Row row{.name = is_first ? planned.layer.name : node.name, .op = node.op, .device = DeviceKind::kVta};
      if (!is_first) row.fused_into = planned.layer.name;
      if (is_first && !accel::layers_can_share_a_launch(config_)) {
        row.reason = "a launch of its own: with batch above 1 and unequal blocks, the host must repack";
      }
      row.macs = ops::multiply_adds(graph_, node);
      row.bits = activation_bits(plan_.activations, planned.layer);
      result_.rows.push_back(std::move(row));
    }
  }

  void add_launch(int index) {
    std::vector<PlannedLayer*> layers;
    for (PlannedLayer& planned : plan_.layers) {
      if (planned.launch == index) layers.push_back(&planned);
    }
    accel::Segment segment;
    Node launch{.op = std::string(kLaunchOp),
                .name = fmt::format("launch {}", index),
                .attributes = {{"index", int64_t{index}}}};
    std::set<accel::ActivationId> present;
    for (const PlannedLayer* planned : layers) {
      for (const accel::ActivationId id : plan_.wholes_read(planned->layer)) {
        if (plan_.constants.contains(id)) {
          result_.network.constants.try_emplace(id, plan_.constants.at(id));
        } else if (present.insert(id).second) {
          segment.inputs.push_back(id);
          launch.inputs.push_back(packed_for(planned->layer, id));
        }
      }
      const accel::ActivationId id = plan_.whole_of(planned->layer.output);
      present.insert(id);
      if (last_writers_.at(id) != planned || (!planned->read_by_host && last_launch_to_read_[id] <= index))
        continue;
      const DType type = planned->read_by_host ? graph_.type(planned->result).dtype : DType::kInt8;
      packed_[id] = graph_.add_value(packed_type(config_, plan_.activations[id], type));
      segment.outputs.push_back(id);
      launch.outputs.push_back(packed_[id]);
    }
    graph_.nodes.push_back(std::move(launch));
    for (const PlannedLayer* planned : layers) add_rows(*planned);
    for (PlannedLayer* planned : layers) {
      if (planned->read_by_host) unpack_result(*planned);
      segment.layers.push_back(std::move(planned->layer));
    }
    result_.network.segments.push_back(std::move(segment));
  }

  void unpack_result(const PlannedLayer& planned) {
    const accel::Layer& layer = planned.layer;
    const accel::ActivationId whole = plan_.whole_of(layer.output);
    unpacked_[planned.result] =
        host_step(layer.name + "/unpack", "Unpack", "the host restores the model's layout", [&] {
          return unpack(build_, packed_.at(whole), {plan_.activations[whole], planned.layout},
                        build_.type(planned.result), last_rounding(layer).quantization);
        });
  }

  Graph& graph_;
  const Config& config_;
  Plan plan_;
  std::vector<Node> old_nodes_;
  Builder build_;
  std::vector<int> last_launch_to_read_;
  std::map<accel::ActivationId, const PlannedLayer*> last_writers_;  // by whole
  std::set<std::string> accelerated_names_;
  std::map<accel::ActivationId, ValueId> packed_;
  std::map<ValueId, ValueId> unpacked_;
  std::map<std::string, size_t> cpu_rows_;
  Launches result_;
};

}  // namespace

Launches form_launches(Graph& graph, const Config& config, Plan plan) {
  name_conversions_after_their_nodes(graph, plan);
  return Rewriter(graph, config, std::move(plan)).run();
}

}  // namespace vtakit::placement
