#include "compiler/quantize/plan.h"

#include <algorithm>
#include <ranges>

#include "compiler/quantize/filters.h"
#include "compiler/vta/capabilities/conditions.h"
#include "support/text.h"

namespace vtakit::quantize {
namespace {

using placement::Capability;
using placement::Form;

// What can still join a layer before its result is rounded.
struct Fusable {
  bool clamp = false;
  bool factor = false;
  std::optional<int64_t> channel_axis;  // For a factor or an offset for each channel, and a negative slope.
};

class Planner {
 public:
  Planner(const Graph& graph, std::span<const std::string> float_layers)
      : graph_(graph),
        uses_(graph),
        constants_(graph, uses_),
        float_layers_(float_layers.begin(), float_layers.end()) {}

  Plan run() && {
    for (const Node& node : graph_.nodes) {
      if (is_eligible(node)) consider(node);
    }
    drop_what_feeds_no_product();
    for (const Node& node : graph_.nodes) {
      if (plan_.quantizes(node)) add_activations(node);
    }
    allow_clipping_between_products();
    return std::move(plan_);
  }

 private:
  bool is_eligible(const Node& node) const {
    const TensorType& type = graph_.type(node.outputs[0]);
    return node.outputs.size() == 1 && type.dtype == DType::kFloat32 && type.is_static() &&
           element_count(type.shape) > 0 && !float_layers_.contains(node.name) &&
           !data_inputs(graph_, node).empty();
  }

  // Null unless the accelerator could run the node once it is quantised.
  const Capability* accepted(const Node& node) const {
    const Capability* capability = placement::find_capability(node.op);
    const bool fits = capability != nullptr && graph_.type(node.inputs[0]).is_static() &&
                      !why_not(*capability, constants_, node);
    return fits ? capability : nullptr;
  }

  bool has_form(const Node& node, Form form) const {
    const Capability* capability = accepted(node);
    return capability != nullptr && capability->form == form;
  }

  bool only_moves_data(const Node& node) const {
    const Capability* capability = accepted(node);
    return placement::is_rearrangement(node) ||
           (capability != nullptr && capability->result == Capability::Result::kSelected);
  }

  void consider(const Node& node) {
    const ValueId result = node.outputs[0];
    const std::vector<ValueId> inputs = data_inputs(graph_, node);
    if (is_product(node)) {
      fusable_[result] = fusable_after_product(node);
      anchored_.insert(result);
    } else if (const auto fusable = join(node, inputs)) {
      fusable_[result] = *fusable;
      inner_.insert(inputs[0]);
      if (anchored_.contains(inputs[0])) anchored_.insert(result);
    } else if (!std::ranges::all_of(inputs, [&](ValueId id) { return has_8_bit_form(id); }) ||
               !start_layer(node, inputs)) {
      return;
    }
    plan_.results.insert(result);
  }

  Fusable fusable_after_product(const Node& node) const {
    if (graph_.constant(node.inputs[1]) == nullptr) return {.clamp = true, .factor = true};
    return {true, true, channel_axis(graph_, node)};
  }

  // If the node can join the layer before it, what can still follow.
  std::optional<Fusable> join(const Node& node, const std::vector<ValueId>& inputs) const {
    if (inputs.size() != 1 || !fusable_.contains(inputs[0]) ||
        uses_.sole_consumer(inputs[0]) == Uses::kNoNode) {
      return std::nullopt;
    }
    const Fusable& fusable = fusable_.at(inputs[0]);
    if (fusable.clamp && has_form(node, Form::kClamp)) return Fusable{};
    if (fusable.channel_axis && has_form(node, Form::kLeakyRelu)) return Fusable{};
    if (fusable.channel_axis && maps_channels(node, *fusable.channel_axis)) return fusable;
    if (fusable.factor && is_positive_factor(node)) return fusable;
    return std::nullopt;
  }

  // Whether the accelerator has the node, which is no product, as a layer or as part of a table.
  bool start_layer(const Node& node, const std::vector<ValueId>& inputs) {
    const ValueId result = node.outputs[0];
    const auto keeps_shape = [&](ValueId id) { return graph_.type(id) == graph_.type(result); };
    const auto has_same_root = [&](ValueId id) { return root_of(id) == root_of(inputs[0]); };
    const bool is_element_wise = placement::is_element_wise(node) && std::ranges::all_of(inputs, keeps_shape);

    if (is_element_wise && has_scalar_constants(node) && std::ranges::all_of(inputs, has_same_root)) {
      roots_[result] = root_of(inputs[0]);
    } else if (inputs.size() == 1 && maps_channels(node, 1)) {
      fusable_[result] = {true, true, 1};
    } else if (is_element_wise && inputs.size() == 2 && has_form(node, Form::kArithmetic)) {
      fusable_[result] = {.clamp = true};
    } else if (has_form(node, Form::kConcat)) {
      return inputs.size() == node.inputs.size();
    } else if (is_element_wise && has_form(node, Form::kClamp)) {
      return true;
    } else {
      // What remains of the element-wise forms has constants that are no channel's.
      return placement::is_rearrangement(node) ||
             (accepted(node) != nullptr && !placement::is_element_wise(node));
    }
    return true;
  }

  bool has_scalar_constants(const Node& node) const {
    return std::ranges::all_of(node.inputs, [&](ValueId id) {
      return graph_.constant(id) == nullptr || graph_.constant(id)->count() == 1;
    });
  }

  // Whether the node multiplies or offsets its data by a constant that varies along `axis` alone.
  bool maps_channels(const Node& node, int64_t axis) const {
    if (has_form(node, Form::kBatchNorm)) return axis == 1;
    const std::optional<int> side =
        has_form(node, Form::kArithmetic) ? constant_side(constants_, node) : std::nullopt;
    const TensorType& type = graph_.type(node.outputs[0]);
    if (!side || graph_.type(node.inputs[1 - *side]) != type) return false;
    const Tensor& constant = *graph_.constant(node.inputs[*side]);
    return constant.count() == 1 || runs_along(constant, type.shape, axis);
  }

  bool is_positive_factor(const Node& node) const {
    const Tensor* factor = is_one_of(node, {"Div", "Mul"}) ? graph_.constant(node.inputs[1]) : nullptr;
    return factor != nullptr && factor->count() == 1 && factor->as_double(0) > 0;
  }

  bool has_8_bit_form(ValueId id) const {
    return plan_.results.contains(id) || std::ranges::any_of(uses_.consumers(id), [&](int index) {
             return is_product(graph_.nodes[index]) && is_eligible(graph_.nodes[index]);
           });
  }

  ValueId root_of(ValueId id) const { return roots_.contains(id) ? roots_.at(id) : id; }

  void drop_what_feeds_no_product() {
    const auto is_quantized = [&](int index) { return plan_.quantizes(graph_.nodes[index]); };
    for (const Node& node : std::views::reverse(graph_.nodes)) {
      const ValueId result = node.outputs[0];
      if (!anchored_.contains(result) && std::ranges::none_of(uses_.consumers(result), is_quantized)) {
        plan_.results.erase(result);
      }
    }
  }

  bool lies_inside_a_table(ValueId id) const {
    const auto continues_table = [&](int index) {
      return plan_.quantizes(graph_.nodes[index]) && roots_.contains(graph_.nodes[index].outputs[0]);
    };
    return roots_.contains(id) && !uses_.is_output(id) &&
           std::ranges::all_of(uses_.consumers(id), continues_table);
  }

  void add_activation(ValueId id) {
    if (inner_.contains(id) || lies_inside_a_table(id) || plan_.activations.contains(id)) return;
    Activation& activation = plan_.activations[id] = {.grid_of = id};
    if (uses_.sole_consumer(id) == Uses::kNoNode) return;
    const Node& reader = graph_.nodes[uses_.sole_consumer(id)];
    if (reader.op == "Concat" && plan_.quantizes(reader)) activation.grid_of = reader.outputs[0];
  }

  void add_activations(const Node& node) {
    for (const ValueId input : data_inputs(graph_, node)) add_activation(input);
    add_activation(node.outputs[0]);
    if (only_moves_data(node)) plan_.activations.at(node.outputs[0]).grid_of = node.inputs[0];
  }

  void allow_clipping_between_products() {
    std::set<ValueId> after;
    std::set<ValueId> before;
    const auto meets = [](const std::set<ValueId>& set, const std::vector<ValueId>& ids) {
      return std::ranges::any_of(ids, [&](ValueId id) { return set.contains(id); });
    };
    for (const Node& node : graph_.nodes) {
      if (is_product(node) || meets(after, node.inputs))
        after.insert(node.outputs.begin(), node.outputs.end());
    }
    for (const Node& node : std::views::reverse(graph_.nodes)) {
      if (is_product(node) || meets(before, node.outputs))
        before.insert(node.inputs.begin(), node.inputs.end());
    }
    for (auto& [id, activation] : plan_.activations) {
      activation.may_clip = after.contains(id) && before.contains(id);
    }
  }

  const Graph& graph_;
  Uses uses_;
  placement::Constants constants_;
  std::set<std::string> float_layers_;
  Plan plan_;
  std::map<ValueId, Fusable> fusable_;
  std::set<ValueId> inner_;           // Read by a node that joins their layer.
  std::set<ValueId> anchored_;        // The results of products, and of the nodes that join them.
  std::map<ValueId, ValueId> roots_;  // The one tensor that a value is an element-wise function of.
};

void require_float_model(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (node.op.ends_with("uantizeLinear") || node.op.ends_with("Integer")) {
      fail("the model is quantised already, as {} shows; give its float original", describe(node));
    }
  }
}

void require_known_layers(const Graph& graph, std::span<const std::string> names) {
  Texts layers;
  for (const Node& node : graph.nodes) layers.push_back(node.name);
  for (const std::string& name : names) {
    if (layers.empty() || std::ranges::count(layers, name) > 0) continue;
    fail("there is no layer '{}' to keep in float; the nearest is '{}'", name, nearest_word(name, layers));
  }
}

void follow_shared_grids(Plan& plan) {
  for (auto& [id, activation] : plan.activations) {
    ValueId& owner = activation.grid_of;
    while (plan.activations.at(owner).grid_of != owner) owner = plan.activations.at(owner).grid_of;
  }
}

}  // namespace

bool is_one_of(const Node& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, node.op) > 0;
}

std::vector<ValueId> data_inputs(const Graph& graph, const Node& node) {
  const Capability* capability = placement::find_capability(node.op);
  const bool selects = capability != nullptr && capability->result == Capability::Result::kSelected;
  const size_t count = is_product(node) ? 2 : selects ? 1 : node.inputs.size();
  std::vector<ValueId> inputs;
  for (const ValueId id : std::span(node.inputs).first(count)) {
    if (id != kNoValue && graph.constant(id) == nullptr && graph.type(id).dtype == DType::kFloat32) {
      inputs.push_back(id);
    }
  }
  return inputs;
}

Plan make_plan(const Graph& graph, std::span<const std::string> float_layers) {
  require_float_model(graph);
  require_known_layers(graph, float_layers);
  Plan plan = Planner(graph, float_layers).run();
  require(!plan.results.empty(),
          "there is nothing to quantise: that takes a float32 Conv, ConvTranspose, Gemm or MatMul of fixed "
          "size, outside If and Loop, that is not kept in float");
  follow_shared_grids(plan);
  return plan;
}

}  // namespace vtakit::quantize
