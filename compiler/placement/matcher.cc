#include "compiler/placement/matcher.h"

#include <algorithm>
#include <numeric>

#include "compiler/ops/operators.h"
#include "compiler/placement/rules.h"
#include "compiler/placement/table.h"
#include "compiler/vta/ir/refusal.h"

namespace vtakit::placement {
namespace {

accel::Quantization as_integers(DType type) { return {1, -storage_offset(type)}; }

bool is_rearrangement(const Node& node) { return node.op == "Transpose" || ops::is_view(node); }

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
    try {
      match(index);
    } catch (const Refusal& refusal) {
      plan_.reasons[index] = refusal.reason.text;
      blame(take_nodes_behind(node),
            is_conversion(node)
                ? refusal.reason.text
                : fmt::format("its result reaches {} on the CPU unquantised", describe(node)));
    }
  }
  return std::move(plan_);
}

View Matcher::view(ValueId id) const {
  if (views_.contains(id)) return views_.at(id);
  const TensorType& type = graph_.type(id);
  require_fixed_size(type);
  if (is_8_bit(type.dtype)) return {.quantization = as_integers(type.dtype)};
  const int producer = uses_.producer(id);
  if (producer != Uses::kNoNode && graph_.nodes[producer].op == "DequantizeLinear") {
    refuse("{}", plan_.reasons[producer]);
  }
  refuse("its input is {}, not quantised to 8 bits", name_of(type.dtype));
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
  return {add_host_input(packing.activation, std::move(wanted)), data.quantization};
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
  return {id, view(id).quantization, std::move(packing), HostInput::Plain{}};
}

accel::ActivationId Matcher::add_host_input(const accel::Activation& activation, HostInput input) {
  const accel::ActivationId id = plan_.add_activation(activation);
  plan_.host_inputs.emplace(id, std::move(input));
  return id;
}

Draft Matcher::take_draft(ValueId id, std::optional<int64_t> channel_axis) {
  if (has_draft(id)) return std::move(drafts_.extract(id).mapped());
  std::optional<Packing> packing = view(id).packing;
  if (!packing) {
    packing = shape(id).empty()
                  ? Packing{}
                  : channels_at(shape(id), channel_axis ? *channel_axis : likely_channel_axis(id));
  }
  return identity(id, *packing);
}

Draft Matcher::identity(ValueId id, const Packing& packing) {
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
    plan_.reasons[index] = "the host dequantises what it reads";
    match_dequantization(node);
  } else if (node.op == "QuantizeLinear") {
    plan_.reasons[index] = "the host quantises what it has as real numbers";
    match_quantization(index);
  } else if (is_rearrangement(node)) {
    plan_.reasons[index] = "it rearranges data that the host has or needs";
    match_rearrangement(index);
  } else {
    match_operator(index);
  }
}

void Matcher::match_dequantization(const Node& node) {
  const accel::Quantization quantization = constants_.quantization(node);
  View data = view(node.inputs[0]);
  data.quantization = quantization;
  data.step = &node;
  views_[node.outputs[0]] = data;
}

void Matcher::match_quantization(int index) {
  const Node& node = graph_.nodes[index];
  const ValueId input = node.inputs[0];
  const ValueId output = node.outputs[0];
  const accel::Quantization wanted = constants_.quantization(node);
  if (views_.contains(input)) {
    View data = views_.at(input);
    if (data.quantization.scale == wanted.scale && data.quantization.zero_point == wanted.zero_point) {
      data.step = &node;
      data.quantization = as_integers(graph_.type(output).dtype);
      views_[output] = data;
      return;
    }
  }
  const bool has_rule = has_draft(input) || views_.contains(input);
  // After one table a second is free, since the two merge.
  if (match_table(index, /*only_after_table=*/has_rule) || !has_rule) return;

  std::vector<int> nodes = take_nodes_behind(node);
  nodes.push_back(index);
  try {
    add_layer(take_draft(input), std::move(nodes), output, wanted);
  } catch (const Refusal&) {
    if (!match_table(index, /*only_after_table=*/false)) throw;
  }
}

void Matcher::match_rearrangement(int index) {
  const Node& node = graph_.nodes[index];
  const ValueId input = node.inputs[0];
  const ValueId output = node.outputs[0];
  if (!has_draft(input) && !views_.contains(input) && !is_8_bit(graph_.type(input).dtype)) return;
  require_fixed_size(graph_.type(output));
  const auto rearrange = [&](Packing& packing) {
    if (node.op != "Transpose") return true;
    const auto layout = packing.layout.transposed(shape(input), permutation_of(graph_, node));
    if (layout) packing.layout = *layout;
    return layout.has_value();
  };

  if (has_draft(input)) {
    Draft draft = take_draft(input);
    refuse_unless(rearrange(draft.output), "its axes cut across the device's pixels and channels");
    wait_for_quantization(std::move(draft), take_nodes_behind(node), output);
    return;
  }
  View data = view(input);
  if (data.packing && !rearrange(*data.packing)) data.packing.reset();
  data.step = &node;
  views_[output] = data;
}

void Matcher::match_operator(int index) {
  const Node& node = graph_.nodes[index];
  const Rule* rule = find_rule(node.op);
  if (!rule) {
    refuse_unless(is_element_wise(node), "the accelerator has no {}", node.op);
    refuse("the accelerator runs {} only in an element-wise function from one 8-bit tensor to another",
           node.op);
  }
  const ValueId output = node.outputs[0];
  const DType type = graph_.type(output).dtype;
  require_fixed_size(graph_.type(output));
  refuse_unless(type == DType::kFloat32 || (is_8_bit(type) && rule->result != Rule::Result::kReal),
                "it computes in {}, not on quantised real numbers", name_of(type));

  plan_.reasons[index] = "its result is not quantised to 8 bits";
  Draft draft = rule->match(*this, node);
  std::vector<int> nodes = take_nodes_behind(node);
  nodes.push_back(index);
  if (rule->result == Rule::Result::kSelected) {
    const accel::Quantization quantization = draft.layer.inputs[0].quantization;
    add_layer(std::move(draft), std::move(nodes), output, quantization);
  } else if (is_8_bit(type)) {
    add_layer(std::move(draft), std::move(nodes), output, as_integers(type));
  } else {
    wait_for_quantization(std::move(draft), std::move(nodes), output);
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
  if (only_after_table && std::ranges::none_of(plan_.layers, is_table_before)) return false;

  Draft draft = take_draft(chain->input);
  draft.layer.inputs[0].quantization = {};
  std::vector<int> nodes = chain->nodes;
  std::ranges::stable_partition(nodes, [&](int node) { return !is_conversion(graph_.nodes[node]); });
  add_layer(std::move(draft), std::move(nodes), graph_.nodes[index].outputs[0], {}, tabulate(graph_, *chain));
  return true;
}

void Matcher::wait_for_quantization(Draft draft, std::vector<int> nodes, ValueId result) {
  if (const auto quantization = quantization_beyond_selection(result)) {
    add_layer(std::move(draft), std::move(nodes), result, *quantization);
  } else if (uses_.sole_consumer(result) != Uses::kNoNode) {
    drafts_[result] = std::move(draft);
    draft_nodes_[result] = std::move(nodes);
  } else {
    blame(nodes, uses_.is_output(result) ? "its result leaves the model unquantised"
                                         : "its result has several readers before it is quantised");
  }
}

// Rounding commutes with picking elements, so a QuantizeLinear after a MaxPool or Concat serves their inputs.
std::optional<accel::Quantization> Matcher::quantization_beyond_selection(ValueId id) const {
  for (bool selected = false; uses_.sole_consumer(id) != Uses::kNoNode; selected = true) {
    const Node& reader = graph_.nodes[uses_.sole_consumer(id)];
    if (selected && reader.op == "QuantizeLinear" && reader.inputs[0] == id) {
      return constants_.quantization(reader);
    }
    if ((reader.op != "MaxPool" && reader.op != "Concat") || reader.outputs.size() > 1) break;
    id = reader.outputs[0];
  }
  return std::nullopt;
}

void Matcher::add_layer(Draft draft, std::vector<int> nodes, ValueId result, accel::Quantization quantization,
                        std::optional<accel::Lookup> table) {
  accel::Layer& layer = draft.layer;
  layer.name = graph_.nodes[nodes.front()].name;
  layer.stages.emplace_back(accel::Quantize{quantization, draft.output.activation.type});
  if (table) layer.stages.emplace_back(std::move(*table));
  layer.output = plan_.add_activation(draft.output.activation);
  if (const auto reason = accel::why_unsupported(config_, plan_.activations, layer)) {
    blame(nodes, reason->text);
    throw Refusal{*reason};
  }
  const DType type = graph_.type(result).dtype;
  views_[result] = {is_8_bit(type) ? as_integers(type) : quantization, draft.output, layer.output};
  plan_.layers.push_back({std::move(layer), std::move(nodes), result, draft.output.layout});
}

// The nodes of the drafts that `node` reads.
std::vector<int> Matcher::take_nodes_behind(const Node& node) {
  std::vector<int> nodes;
  for (const ValueId input : node.inputs) {
    if (auto entry = draft_nodes_.extract(input)) {
      nodes.insert(nodes.end(), entry.mapped().begin(), entry.mapped().end());
    }
  }
  return nodes;
}

// A DequantizeLinear keeps its own reason, since it may serve other nodes too.
void Matcher::blame(const std::vector<int>& nodes, const std::string& reason) {
  for (const int node : nodes) {
    if (graph_.nodes[node].op != "DequantizeLinear") plan_.reasons[node] = reason;
  }
}

// For the same reason it ignores a pin on the layer whose name it bears.
bool Matcher::is_pinned_to_cpu(const Node& node) const {
  if (!is_pinned_to(node, "cpu")) return false;
  return node.op != "DequantizeLinear" || std::ranges::count(graph_.nodes, node.name, &Node::name) == 1;
}

}  // namespace vtakit::placement
