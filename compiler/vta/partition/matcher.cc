#include "compiler/vta/partition/matcher.h"

#include <algorithm>
#include <numeric>

#include "compiler/vta/capabilities/conditions.h"
#include "compiler/vta/ir/refusal.h"
#include "compiler/vta/partition/rules.h"
#include "compiler/vta/partition/table.h"

namespace vtakit::placement {
namespace {

accel::Quantization as_integers(DType type) { return {1, -storage_offset(type)}; }

Ints permutation_of(const Graph& graph, const Node& transpose) {
  Ints reversed(graph.type(transpose.inputs[0]).rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  Ints permutation = transpose.attributes.ints("perm", reversed);
  for (int64_t& axis : permutation) axis = from_front(axis, std::ssize(permutation));
  return permutation;
}

void require_fixed_size(const TensorType& type) {
  refuse_unless(type.is_static(), "the size of its data is known only at run time");
  refuse_unless(element_count(type.shape) > 0, "its data is empty");
  // Planning a layer takes time and memory for each row, column and channel.
  constexpr int64_t kMaxAxis = 1 << 22;
  for (const int64_t size : type.shape)
    refuse_unless(size <= kMaxAxis, "its data has an axis of {}, past the accelerator's {}", size, kMaxAxis);
}

}  // namespace

Plan match_layers(const Graph& graph, const Config& config, const Pins& pins, FilterCache* filters) {
  FilterCache own;
  return Matcher(graph, config, pins, filters != nullptr ? *filters : own).run();
}

Matcher::Matcher(const Graph& graph, const Config& config, const Pins& pins, FilterCache& filters)
    : graph_(graph), config_(config), pins_(pins), filters_(filters), uses_(graph), constants_(graph, uses_) {
  plan_.reasons.resize(graph.nodes.size());
}

Plan Matcher::run() && {
  for (int index = 0; index < std::ssize(graph_.nodes); ++index) {
    const Node& node = graph_.nodes[index];
    const std::optional<Reason> reason = accel::refusal_of([&] { match(index); });
    if (!reason) continue;
    plan_.reasons[index] = *reason;
    set_reason(take_nodes_behind(node),
               is_conversion(node)
                   ? *reason
                   : Reason{fmt::format("its result reaches {} on the CPU unquantised", describe(node))});
  }
  return std::move(plan_);
}

View Matcher::view(ValueId id) const {
  if (views_.contains(id)) return views_.at(id);
  const TensorType& type = graph_.type(id);
  require_fixed_size(type);
  if (is_device_integer(type.dtype)) return {as_integers(type.dtype), device_type(type.dtype)};
  const int producer = uses_.producer(id);
  if (producer != Uses::kNoNode && graph_.nodes[producer].op == "DequantizeLinear") {
    throw Refusal{plan_.reasons[producer]};
  }
  refuse("its input is {}, not quantised to 8 bits or 16", name_of(type.dtype));
}

accel::Operand Matcher::operand(ValueId id, const Packing& packing) {
  const View data = view(id);
  if (data.packing == packing) return {data.activation, data.quantization};
  HostInput wanted = host_input(id, packing);
  for (const auto& [activation, input] : plan_.host_inputs) {
    if (input.source == wanted.source && input.packing == wanted.packing &&
        std::holds_alternative<HostInput::Plain>(input.form)) {
      return {activation, data.quantization};
    }
  }
  return {add_host_input(packing.activation, data.type, std::move(wanted)), data.quantization};
}

HostInput Matcher::host_input(ValueId id, Packing packing) const {
  while (const Node* step = view(id).step) {
    if (step->op == "Transpose") {
      const auto layout = packing.layout.transposed(shape(id), inverse(permutation_of(graph_, *step)));
      if (!layout) break;
      packing.layout = *layout;
    }
    id = step->inputs[0];
  }
  return {id, view(id).quantization, view(id).type, std::move(packing), HostInput::Plain{}};
}

accel::ActivationId Matcher::add_host_input(accel::Activation activation, accel::IntType type,
                                            HostInput input) {
  activation.type = type;
  const accel::ActivationId id = plan_.add_activation(activation);
  plan_.host_inputs.emplace(id, std::move(input));
  return id;
}

PartialLayer Matcher::take_partial(ValueId id, std::optional<int64_t> channel_axis) {
  if (has_partial(id)) return std::move(partials_.extract(id).mapped());
  std::optional<Packing> packing = view(id).packing;
  if (!packing) {
    packing = shape(id).empty()
                  ? Packing{}
                  : channels_at(shape(id), channel_axis ? *channel_axis : likely_channel_axis(id));
  }
  return identity(id, *packing);
}

PartialLayer Matcher::identity(ValueId id, const Packing& packing) {
  return {{.core = accel::Concat{}, .inputs = {operand(id, packing)}}, packing};
}

int64_t Matcher::likely_channel_axis(ValueId id) const {
  constexpr int kNodesToLookAhead = 16;
  const int64_t last = graph_.type(id).rank() - 1;
  for (int step = 0; step < kNodesToLookAhead && last > 1 && !uses_.consumers(id).empty(); ++step) {
    const Node& reader = graph_.nodes[uses_.consumers(id).front()];
    if (reader.op == "Transpose") return permutation_of(graph_, reader)[1];
    if (reader.op == "MatMul") return last;
    if (!is_element_wise(reader) && reader.op != "Concat") break;
    if (graph_.type(reader.outputs[0]).rank() != last + 1) break;
    id = reader.outputs[0];
  }
  return std::min<int64_t>(1, last);
}

void Matcher::match(int index) {
  const Node& node = graph_.nodes[index];
  refuse_unless(!is_pinned_to_cpu(node), "it is pinned to the CPU");
  if (node.op == "DequantizeLinear") {
    plan_.reasons[index] = {"the host dequantises what it reads"};
    match_dequantization(node);
  } else if (node.op == "QuantizeLinear") {
    plan_.reasons[index] = {"the host quantises what it has as real numbers"};
    match_quantization(index);
  } else if (is_rearrangement(node)) {
    plan_.reasons[index] = {"it rearranges data that the host has or needs"};
    match_rearrangement(index);
  } else {
    match_operator(index);
  }
}

void Matcher::match_dequantization(const Node& node) {
  const accel::Quantization quantization = constants_.rounding(node).quantization;
  View data = view(node.inputs[0]);
  data.quantization = quantization;
  data.step = &node;
  views_[node.outputs[0]] = data;
}

void Matcher::match_quantization(int index) {
  const Node& node = graph_.nodes[index];
  const ValueId input = node.inputs[0];
  const ValueId output = node.outputs[0];
  const accel::Quantize wanted = constants_.rounding(node);
  if (views_.contains(input)) {
    View data = views_.at(input);
    if (data.quantization == wanted.quantization && data.type == wanted.type) {
      data.step = &node;
      data.quantization = as_integers(graph_.type(output).dtype);
      views_[output] = data;
      return;
    }
  }
  const bool has_rule = has_partial(input) || views_.contains(input);
  // After one table a second is free, since the two merge.
  if (match_table(index, /*only_after_table=*/has_rule) || !has_rule) return;

  std::vector<int> nodes = take_nodes_behind(node);
  nodes.push_back(index);
  const std::optional<Reason> reason =
      accel::refusal_of([&] { add_layer(take_partial(input), std::move(nodes), output, wanted); });
  if (reason && !match_table(index, /*only_after_table=*/false)) throw Refusal{*reason};
}

void Matcher::match_rearrangement(int index) {
  const Node& node = graph_.nodes[index];
  const ValueId input = node.inputs[0];
  const ValueId output = node.outputs[0];
  if (!has_partial(input) && !views_.contains(input) && !is_device_integer(graph_.type(input).dtype)) return;
  require_fixed_size(graph_.type(output));
  const auto rearrange = [&](Packing& packing) {
    if (node.op != "Transpose") return true;
    const auto layout = packing.layout.transposed(shape(input), permutation_of(graph_, node));
    if (layout) packing.layout = *layout;
    return layout.has_value();
  };

  if (has_partial(input)) {
    PartialLayer partial = take_partial(input);
    refuse_unless(rearrange(partial.output), "its axes cut across the device's pixels and channels");
    wait_for_quantization(std::move(partial), take_nodes_behind(node), output);
    return;
  }
  View data = view(input);
  if (data.packing && !rearrange(*data.packing)) data.packing.reset();
  data.step = &node;
  views_[output] = data;
}

void Matcher::match_operator(int index) {
  const Node& node = graph_.nodes[index];
  using enum Capability::Result;
  const Capability* capability = find_capability(node.op);
  refuse_unless(capability != nullptr, "the accelerator has no {}", node.op);
  const ValueId output = node.outputs[0];
  const DType type = graph_.type(output).dtype;
  require_fixed_size(graph_.type(output));
  refuse_unless(type == DType::kFloat32 || (is_device_integer(type) && capability->result != kReal),
                "it computes in {}, not on quantised real numbers", name_of(type));
  if (!constants_.contains(node.inputs[0])) require_fixed_size(graph_.type(node.inputs[0]));
  if (auto reason = why_not(*capability, constants_, node)) throw Refusal{*reason};
  // A table's extension is asked for once the whole function is known.
  if (auto reason = why_not(*capability->conditions, config_.extensions);
      reason && capability->form != Form::kTable) {
    throw Refusal{*reason};
  }

  plan_.reasons[index] = {"its result is not quantised to 8 bits or 16"};
  PartialLayer partial = match_form(capability->form, *this, node);
  std::vector<int> nodes = take_nodes_behind(node);
  nodes.push_back(index);
  if (capability->result == kSelected) {
    const accel::Operand& input = partial.layer.inputs[0];
    const accel::Quantize same{input.quantization, plan_.activations[input.id].type};
    add_layer(std::move(partial), std::move(nodes), output, same);
  } else if (is_device_integer(type)) {
    add_layer(std::move(partial), std::move(nodes), output, {as_integers(type), device_type(type)});
  } else {
    wait_for_quantization(std::move(partial), std::move(nodes), output);
  }
}

bool Matcher::match_table(int index, bool only_after_table) {
  const std::optional<Chain> chain = element_wise_chain(graph_, uses_, constants_, index);
  const auto is_pinned = [&](int node) { return is_pinned_to_cpu(graph_.nodes[node]); };
  if (!chain || std::ranges::any_of(chain->nodes, is_pinned)) return false;
  const auto is_table_before = [&](const PlannedLayer& planned) {
    return planned.result == chain->input &&
           std::holds_alternative<accel::Lookup>(planned.layer.stages.back());
  };
  const ValueId output = graph_.nodes[index].outputs[0];
  const bool is_of_bytes = is_8_bit(graph_.type(chain->input).dtype) && is_8_bit(graph_.type(output).dtype);
  if (only_after_table && !(is_of_bytes && std::ranges::any_of(plan_.layers, is_table_before))) return false;

  if (const auto reason = why_not(kFunctionOfOneTensor, config_.extensions);
      reason && !config_.extensions.interpolate) {
    set_reason(chain->nodes, *reason);
    throw Refusal{*reason};
  }
  std::vector<accel::Stage> table;
  if (const auto reason = accel::refusal_of([&] { table = tabulate(constants_, *chain); })) {
    set_reason(chain->nodes, *reason);
    throw Refusal{*reason};
  }
  PartialLayer partial = take_partial(chain->input);
  partial.layer.inputs[0].quantization = {};
  std::vector<int> nodes = chain->nodes;
  std::ranges::stable_partition(nodes, [&](int node) { return !is_conversion(graph_.nodes[node]); });
  add_layer(std::move(partial), std::move(nodes), output, {{}, view(chain->input).type}, std::move(table));
  return true;
}

void Matcher::wait_for_quantization(PartialLayer partial, std::vector<int> nodes, ValueId result) {
  if (const auto quantization = quantization_beyond_selection(result)) {
    add_layer(std::move(partial), std::move(nodes), result, *quantization);
  } else if (uses_.sole_consumer(result) != Uses::kNoNode) {
    partials_[result] = std::move(partial);
    partial_nodes_[result] = std::move(nodes);
  } else {
    set_reason(nodes, {uses_.is_output(result) ? "its result leaves the model unquantised"
                                               : "its result has several readers before it is quantised"});
  }
}

// Rounding commutes with picking elements, so a QuantizeLinear after a MaxPool or Concat serves their inputs.
std::optional<accel::Quantize> Matcher::quantization_beyond_selection(ValueId id) const {
  for (bool selected = false; uses_.sole_consumer(id) != Uses::kNoNode; selected = true) {
    const Node& reader = graph_.nodes[uses_.sole_consumer(id)];
    if (selected && reader.op == "QuantizeLinear" && reader.inputs[0] == id) {
      return constants_.rounding(reader);
    }
    if ((reader.op != "MaxPool" && reader.op != "Concat") || reader.outputs.size() > 1) break;
    id = reader.outputs[0];
  }
  return std::nullopt;
}

void Matcher::add_layer(PartialLayer partial, std::vector<int> nodes, ValueId result,
                        const accel::Quantize& rounding, std::vector<accel::Stage> table) {
  accel::Layer& layer = partial.layer;
  layer.name = graph_.nodes[nodes.front()].name;
  layer.stages.emplace_back(rounding);
  std::ranges::move(table, std::back_inserter(layer.stages));
  const DType type = graph_.type(result).dtype;
  accel::Activation output = partial.output.activation;
  output.type = is_device_integer(type) ? device_type(type) : rounding.type;
  layer.output = plan_.add_activation(output);
  if (const auto reason = accel::why_unsupported(config_, plan_.activations, layer)) {
    set_reason(nodes, *reason);
    throw Refusal{*reason};
  }
  views_[result] = {is_device_integer(type) ? as_integers(type) : rounding.quantization, output.type,
                    partial.output, layer.output};
  plan_.layers.push_back({std::move(layer), std::move(nodes), result, partial.output.layout});
}

// The nodes of the partial layers that `node` reads.
std::vector<int> Matcher::take_nodes_behind(const Node& node) {
  std::vector<int> nodes;
  for (const ValueId input : node.inputs) {
    if (auto entry = partial_nodes_.extract(input)) {
      nodes.insert(nodes.end(), entry.mapped().begin(), entry.mapped().end());
    }
  }
  return nodes;
}

// A DequantizeLinear keeps its own reason, since it may serve other nodes too.
void Matcher::set_reason(const std::vector<int>& nodes, const Reason& reason) {
  for (const int node : nodes) {
    if (graph_.nodes[node].op != "DequantizeLinear") plan_.reasons[node] = reason;
  }
}

// For the same reason it ignores a pin on the layer whose name it bears.
bool Matcher::is_pinned_to_cpu(const Node& node) const {
  if (!pins_.contains(node.name) || pins_.at(node.name).device != DeviceKind::kCpu) return false;
  return node.op != "DequantizeLinear" || std::ranges::count(graph_.nodes, node.name, &Node::name) == 1;
}

}  // namespace vtakit::placement
