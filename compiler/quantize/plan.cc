#include "compiler/quantize/plan.h"

#include <algorithm>
#include <ranges>

#include "compiler/quantize/dependence.h"
#include "compiler/quantize/filters.h"
#include "compiler/vta/capabilities/conditions.h"
#include "support/patterns.h"
#include "support/text.h"

namespace vtakit::quantize {
namespace {

using placement::Capability;
using placement::Form;

// What can still join a layer before its result is rounded.
struct Fusable {
  bool clamp = false;
  bool factor = false;
  // For a factor or an offset for each channel, a negative slope, and a residual.
  std::optional<int64_t> channel_axis;
};

class Planner {
 public:
  Planner(const Graph& graph, std::span<const std::string> float_layers)
      : graph_(graph),
        uses_(graph),
        constants_(graph, uses_),
        float_layers_(float_layers.begin(), float_layers.end()),
        after_products_(values_after(graph, is_product)),
        before_products_(values_before(graph, is_product)) {}

  Plan run() && {
    for (const Node& node : graph_.nodes) {
      if (is_eligible(node)) consider(node);
    }
    drop_what_feeds_no_product();
    for (const Node& node : graph_.nodes) {
      if (plan_.quantizes(node)) add_activations(node);
    }
    for (const Node& node : graph_.nodes) {
      if (plan_.quantizes(node)) shape_grids_for(node);
    }
    return std::move(plan_);
  }

 private:
  bool is_eligible(const Node& node) const {
    const auto is_data = [&](ValueId id) {
      const TensorType& type = graph_.type(id);
      return type.dtype == DType::kFloat32 && type.is_static() && element_count(type.shape) > 0;
    };
    return (node.outputs.size() == 1 || node.op == "Split") && std::ranges::all_of(node.outputs, is_data) &&
           !float_layers_.contains(node.name) && !data_inputs(graph_, node).empty() &&
           !takes_expectation(node);
  }

  // A last product of probabilities and a few constants is post-processing: it decodes a box or a position.
  bool takes_expectation(const Node& node) const {
    const std::optional<Filters> filters = filters_of(graph_, node);
    if (!filters || filters->output_channels() > 1 || before_products_.contains(node.outputs[0]))
      return false;
    const Node* source = producer(node.inputs[0]);
    while (source != nullptr && placement::is_rearrangement(*source)) source = producer(source->inputs[0]);
    return source != nullptr && source->op == "Softmax" && after_products_.contains(source->inputs[0]);
  }

  const Node* producer(ValueId id) const {
    return uses_.producer(id) == Uses::kNoNode ? nullptr : &graph_.nodes[uses_.producer(id)];
  }

  const Node* sole_reader(ValueId id) const {
    return uses_.sole_consumer(id) == Uses::kNoNode ? nullptr : &graph_.nodes[uses_.sole_consumer(id)];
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

  void consider(const Node& node) {
    const ValueId result = node.outputs[0];
    const std::vector<ValueId> inputs = data_inputs(graph_, node);
    if (is_product(node)) {
      fusable_[result] = fusable_after_product(node);
      anchored_.insert(result);
    } else if (const auto fusable = join(node, inputs)) {
      fusable_[result] = *fusable;
      joined_by_[inputs[0]] = result;
      if (anchored_.contains(inputs[0])) anchored_.insert(result);
    } else if (!join_attention(node) && !join_as_residual(node, inputs) &&
               !(can_read(inputs) && start_layer(node, inputs))) {
      return;
    }
    plan_.results.insert(node.outputs.begin(), node.outputs.end());
  }

  // What the host has before the first product, it can round and hand over at no further launch.
  bool can_read(const std::vector<ValueId>& inputs) const {
    const auto is_rounded = [&](ValueId id) { return has_integer_form(id); };
    const auto is_at_hand = [&](ValueId id) { return is_rounded(id) || !after_products_.contains(id); };
    return std::ranges::any_of(inputs, is_rounded) && std::ranges::all_of(inputs, is_at_hand);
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

  // A sum of two tensors joins the later of the layers that can take it.
  bool join_as_residual(const Node& node, std::vector<ValueId> inputs) {
    const ValueId result = node.outputs[0];
    const auto keeps_shape = [&](ValueId id) { return graph_.type(id) == graph_.type(result); };
    if (!is_one_of(node, {"Add", "Sum"}) || inputs.size() != 2 || !std::ranges::all_of(inputs, keeps_shape) ||
        accepted(node) == nullptr || !can_read(inputs)) {
      return false;
    }
    std::erase_if(inputs, [&](ValueId id) {
      return !anchored_.contains(id) || !fusable_.at(id).channel_axis || sole_reader(id) == nullptr;
    });
    if (inputs.empty()) return false;
    joined_by_[std::ranges::max(inputs, {}, [&](ValueId id) { return uses_.producer(id); })] = result;
    fusable_[result] = {.clamp = true};
    return true;
  }

  // One layer adds the mask to the scores, takes the Softmax, and has no NaN for a guard to replace.
  bool join_attention(const Node& node) {
    const ValueId result = node.outputs[0];
    if (node.op == "Softmax") return joined_by_.contains(node.inputs[0]);
    if (node.op == "Where") {
      const ValueId shares = node.inputs[2];
      const Node* test = producer(node.inputs[0]);
      const bool is_guard = test != nullptr && test->op == "IsNaN" && test->inputs[0] == shares &&
                            plan_.results.contains(shares) && producer(shares)->op == "Softmax" &&
                            uses_.consumers(shares).size() == 2 && !uses_.is_output(shares) &&
                            graph_.constant(node.inputs[1]) != nullptr &&
                            graph_.type(shares) == graph_.type(result);
      if (is_guard) joined_by_[shares] = result;
      return is_guard;
    }
    const Node* softmax = node.op == "Add" ? sole_reader(result) : nullptr;
    if (softmax == nullptr || softmax->op != "Softmax" || !is_eligible(*softmax) ||
        accepted(*softmax) == nullptr)
      return false;
    const int side = after_products_.contains(node.inputs[0]) ? 0 : 1;
    const ValueId scores = node.inputs[side];
    const ValueId mask = node.inputs[1 - side];
    if (!plan_.results.contains(scores) || after_products_.contains(mask) ||
        graph_.type(scores) != graph_.type(result)) {
      return false;
    }
    joined_by_[result] = softmax->outputs[0];
    masks_added_by_[result] = {mask, scores};
    return true;
  }

  // Whether the accelerator has the node, which is no product, as a layer or as part of a table.
  bool start_layer(const Node& node, const std::vector<ValueId>& inputs) {
    const ValueId result = node.outputs[0];
    const auto keeps_shape = [&](ValueId id) { return graph_.type(id) == graph_.type(result); };
    const auto has_same_root = [&](ValueId id) { return root_of(id) == root_of(inputs[0]); };
    const bool is_element_wise = placement::is_element_wise(node) && std::ranges::all_of(inputs, keeps_shape);

    if (is_element_wise && has_scalar_constants(node) && std::ranges::all_of(inputs, has_same_root)) {
      roots_[result] = root_of(inputs[0]);
    } else if (const auto axis = inputs.size() == 1 ? mapped_axis(node) : std::nullopt) {
      fusable_[result] = {true, true, axis};
    } else if (is_arithmetic(node) && accepted(node) != nullptr) {
      fusable_[result] = {.clamp = true};
    } else if (is_element_wise && (has_form(node, Form::kClamp) || has_form(node, Form::kLeakyRelu))) {
      return true;
    } else {
      // What remains of the element-wise forms has constants that are no channel's.
      return placement::is_rearrangement(node) ||
             (accepted(node) != nullptr && !placement::is_element_wise(node));
    }
    return true;
  }

  static bool is_arithmetic(const Node& node) { return is_one_of(node, {"Add", "Mul", "Sub", "Sum"}); }

  // Models have their channels second or last.
  std::optional<int64_t> mapped_axis(const Node& node) const {
    for (const int64_t axis : {int64_t{1}, graph_.type(node.outputs[0]).rank() - 1}) {
      if (maps_channels(node, axis)) return axis;
    }
    return std::nullopt;
  }

  // The data, and the constants that the accelerator holds as it does data.
  std::vector<ValueId> operands(const Node& node) const {
    const ValueId result = node.outputs[0];
    const bool takes_tensors = node.op == "Concat" || masks_added_by_.contains(result) ||
                               (is_arithmetic(node) && !has_scalar_constants(node) && !mapped_axis(node) &&
                                !anchored_.contains(result));
    return takes_tensors ? node.inputs : data_inputs(graph_, node);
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

  bool has_integer_form(ValueId id) const {
    return plan_.results.contains(id) || std::ranges::any_of(uses_.consumers(id), [&](int index) {
             return is_product(graph_.nodes[index]) && is_eligible(graph_.nodes[index]);
           });
  }

  ValueId root_of(ValueId id) const { return roots_.contains(id) ? roots_.at(id) : id; }

  void drop_what_feeds_no_product() {
    const auto is_quantized = [&](int index) { return plan_.quantizes(graph_.nodes[index]); };
    const auto is_needed = [&](ValueId id) {
      return anchored_.contains(id) || std::ranges::any_of(uses_.consumers(id), is_quantized);
    };
    for (const Node& node : std::views::reverse(graph_.nodes)) {
      if (!plan_.quantizes(node) || std::ranges::any_of(node.outputs, is_needed)) continue;
      for (const ValueId id : node.outputs) plan_.results.erase(id);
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
    const bool is_inner = joined_by_.contains(id) && plan_.results.contains(joined_by_.at(id));
    const bool is_unused = uses_.consumers(id).empty() && !uses_.is_output(id) && producer(id)->op == "Split";
    if (is_inner || is_unused || lies_inside_a_table(id)) return;
    plan_.activations.try_emplace(
        id,
        Activation{.grid_of = id, .may_clip = after_products_.contains(id) && before_products_.contains(id)});
  }

  void add_activations(const Node& node) {
    for (const ValueId input : operands(node)) add_activation(input);
    for (const ValueId output : node.outputs) add_activation(output);
  }

  void shape_grids_for(const Node& node) {
    const ValueId result = node.outputs[0];
    if (node.op == "Concat") {
      for (const ValueId input : node.inputs) {
        ValueId& grid = plan_.activations.at(input).grid_of;
        if (grid == input && sole_reader(input) != nullptr) {
          grid = result;
        } else {
          plan_.joinable.emplace_back(input, result);
        }
      }
    } else if (only_moves_data(node)) {
      for (const ValueId output : node.outputs) {
        if (plan_.activations.contains(output)) plan_.activations.at(output).grid_of = node.inputs[0];
      }
    } else if (masks_added_by_.contains(result)) {
      const auto [mask, scores] = masks_added_by_.at(result);
      plan_.masks[mask].push_back(scores);
      plan_.activations.at(scores).may_clip = false;
    } else if (node.op == "Softmax" && plan_.activations.contains(node.inputs[0])) {
      plan_.activations.at(node.inputs[0]).may_clip = false;
    } else if (is_product(node) && data_inputs(graph_, node).size() == 2) {
      Symmetry& left = plan_.activations.at(node.inputs[0]).symmetry;
      left = std::max(left, Symmetry::kIfCheap);
      plan_.activations.at(node.inputs[1]).symmetry = Symmetry::kAlways;
    }
  }

  const Graph& graph_;
  Uses uses_;
  placement::Constants constants_;
  std::set<std::string> float_layers_;
  std::set<ValueId> after_products_;
  std::set<ValueId> before_products_;
  Plan plan_;
  std::map<ValueId, Fusable> fusable_;
  std::map<ValueId, ValueId> joined_by_;  // The result of the node that reads a value and joins its layer.
  std::map<ValueId, std::pair<ValueId, ValueId>> masks_added_by_;  // An Add's mask and scores, by its result.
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

Texts layer_names(const Graph& graph) {
  Texts layers;
  for (const Node& node : graph.nodes) layers.push_back(node.name);
  return layers;
}

void require_known_layers(const Graph& graph, std::span<const std::string> names) {
  const Texts layers = layer_names(graph);
  for (const std::string& name : names) {
    if (layers.empty() || std::ranges::count(layers, name) > 0) continue;
    fail("there is no layer '{}' to keep in float; the nearest is '{}'", name, nearest_word(name, layers));
  }
}

// The owner of a grid answers for all that take it.
void follow_shared_grids(Plan& plan) {
  for (auto& [id, activation] : plan.activations) {
    ValueId& owner = activation.grid_of;
    while (plan.activations.at(owner).grid_of != owner) owner = plan.activations.at(owner).grid_of;
    Activation& shared = plan.activations.at(owner);
    shared.symmetry = std::max(shared.symmetry, activation.symmetry);
  }
}

}  // namespace

bool is_one_of(const Node& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, node.op) > 0;
}

bool is_normalisation(const Node& node) {
  return is_one_of(node, {"LayerNormalization", "RMSNormalization"});
}

bool only_moves_data(const Node& node) {
  const Capability* capability = placement::find_capability(node.op);
  return placement::is_rearrangement(node) || (capability != nullptr && selects_elements(*capability, node));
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

Texts layers_named_by(const Graph& graph, std::span<const std::string> patterns) {
  const Texts layers = layer_names(graph);
  Texts named;
  for (const std::string& pattern : patterns)
    std::ranges::copy(expand_pattern(pattern, layers), std::back_inserter(named));
  return named;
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
