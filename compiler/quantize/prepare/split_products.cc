// Splits a product whose channels are only read in parts.
#include <algorithm>
#include <ranges>
#include <utility>

#include "compiler/ops/attribute_values.h"
#include "compiler/ops/builder.h"
#include "compiler/quantize/dependence.h"
#include "compiler/quantize/filters.h"
#include "compiler/quantize/plan.h"
#include "compiler/quantize/prepare/prepare.h"
#include "compiler/quantize/slices.h"

namespace vtakit::quantize {
namespace {

// The middle index of a tensor that is read as [outer][size][the rest]. Views leave it where it is.
struct Digit {
  int64_t outer;
  int64_t size;
};

int64_t elements_ahead_of(const Shape& shape, int64_t axis) {
  return element_count(std::span(shape).first(axis));
}

// The axis that holds the whole digit.
std::optional<int64_t> axis_of(const Digit& digit, const Shape& shape) {
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (digit.outer % elements_ahead_of(shape, axis) == 0 &&
        elements_ahead_of(shape, axis + 1) % (digit.outer * digit.size) == 0) {
      return axis;
    }
  }
  return std::nullopt;
}

// What a Split, a Slice or a Gather takes along an axis.
struct Part {
  ValueId result;
  int64_t axis;
  int64_t first;
  int64_t count;
  bool drops_axis = false;
};

// A node between the product's input and the parts, and the axis of its result that they divide.
struct Step {
  Node node;
  int64_t axis;
};

struct Fused {
  std::vector<Step> steps;  // The product first.
  std::vector<Part> parts;
  int64_t size;  // Of the digit that the parts divide.
  int64_t run;   // The neighbouring channels that have the same digit.
};

class FusedFinder {
 public:
  FusedFinder(const Graph& graph, const Graph& sized) : graph_(graph), sized_(sized), uses_(graph) {}

  std::optional<Fused> find(const Node& product) const {
    const std::optional<Filters> filters = filters_of(graph_, product);
    if (!filters || filters->groups != 1 || !has_fixed_size(product.outputs[0]) ||
        (product.input(2) != kNoValue && !is_channel_vector(product.inputs[2], filters->outputs))) {
      return std::nullopt;
    }
    Fused fused{.steps = {{product, 0}}};
    while (const Node* next = next_step(fused.steps)) fused.steps.push_back({*next, 0});

    const ValueId whole = fused.steps.back().node.outputs[0];
    for (const int reader : uses_.consumers(whole)) {
      const std::vector<Part> parts = parts_taken_by(graph_.nodes[reader]);
      if (parts.empty()) return std::nullopt;
      fused.parts.insert(fused.parts.end(), parts.begin(), parts.end());
    }
    if (uses_.is_output(whole) || fused.parts.size() < 2) return std::nullopt;
    std::ranges::sort(fused.parts, {}, &Part::first);
    const auto clash = [](const Part& a, const Part& b) {
      return a.axis != b.axis || a.first + a.count > b.first;
    };
    if (std::ranges::adjacent_find(fused.parts, clash) != fused.parts.end()) return std::nullopt;
    return trace_to_channels(fused) ? std::optional(fused) : std::nullopt;
  }

 private:
  const Shape& shape(ValueId id) const { return sized_.type(id).shape; }
  bool has_fixed_size(ValueId id) const {
    return sized_.type(id).is_static() && element_count(shape(id)) > 0;
  }

  bool is_channel_vector(ValueId id, int64_t channels) const {
    return graph_.constant(id) != nullptr && runs_along(*graph_.constant(id), {channels}, 0);
  }

  // The product's bias, or a rearrangement.
  const Node* next_step(const std::vector<Step>& steps) const {
    const ValueId id = steps.back().node.outputs[0];
    if (uses_.sole_consumer(id) == Uses::kNoNode) return nullptr;
    const Node& node = graph_.nodes[uses_.sole_consumer(id)];
    if (!has_fixed_size(node.outputs[0])) return nullptr;
    const bool is_bias = node.op == "Add" && steps.size() == 1 && steps[0].node.op == "MatMul" &&
                         shape(node.outputs[0]) == shape(id) &&
                         is_channel_vector(node.inputs[node.inputs[0] == id ? 1 : 0], shape(id).back());
    const bool rearranges = is_one_of(node, {"Flatten", "Reshape", "Transpose", "Unsqueeze"}) ||
                            (node.op == "Squeeze" && node.input(1) != kNoValue);
    return is_bias || rearranges ? &node : nullptr;
  }

  std::optional<int64_t> only_integer(ValueId id) const {
    const Tensor* constant = sized_.constant(id);
    return constant != nullptr && constant->count() == 1 ? std::optional(constant->as_int(0)) : std::nullopt;
  }

  std::vector<Part> parts_taken_by(const Node& node) const {
    if (!is_one_of(node, {"Gather", "Slice", "Split"}) ||
        !std::ranges::all_of(node.outputs, [&](ValueId id) { return has_fixed_size(id); })) {
      return {};
    }
    const Shape& whole = shape(node.inputs[0]);
    const std::optional<int64_t> named_axis =
        node.input(3) != kNoValue ? only_integer(node.inputs[3]) : node.attributes.integer("axis", 0);
    if (!named_axis) return {};
    const int64_t axis = ops::axis_in(std::ssize(whole), *named_axis);
    std::vector<Part> parts;
    if (node.op == "Split") {
      for (const ValueId id : node.outputs)
        parts.push_back(
            {id, axis, parts.empty() ? 0 : parts.back().first + parts.back().count, shape(id)[axis]});
      return parts;
    }
    const std::optional<int64_t> start = only_integer(node.inputs[1]);
    if (!start || *start < -whole[axis] || *start >= whole[axis]) return {};
    const int64_t first = (*start + whole[axis]) % whole[axis];
    const ValueId result = node.outputs[0];
    if (node.op == "Gather" && shape(node.inputs[1]).empty()) parts.push_back({result, axis, first, 1, true});
    if (node.op == "Slice" && (node.input(4) == kNoValue || only_integer(node.inputs[4]) == 1))
      parts.push_back({result, axis, first, shape(result)[axis]});
    return parts;
  }

  // Whether the parts' axis comes from the product's channels. Fills in the rest of `fused`.
  bool trace_to_channels(Fused& fused) const {
    const Shape& whole = shape(fused.steps.back().node.outputs[0]);
    Digit digit{elements_ahead_of(whole, fused.parts[0].axis), whole[fused.parts[0].axis]};
    for (Step& step : std::views::reverse(fused.steps)) {
      const Shape& result = shape(step.node.outputs[0]);
      const std::optional<int64_t> axis = axis_of(digit, result);
      if (!axis) return false;
      step.axis = *axis;
      if (step.node.op != "Transpose") continue;
      const int64_t source = ops::permutation_in(std::ssize(result), step.node.attributes)[*axis];
      digit.outer = digit.outer / elements_ahead_of(result, *axis) *
                    elements_ahead_of(shape(step.node.inputs[0]), source);
    }
    const auto& [product, axis] = fused.steps[0];
    fused.size = digit.size;
    fused.run = elements_ahead_of(shape(product.outputs[0]), axis + 1) / (digit.outer * digit.size);
    return axis == channel_axis(sized_, product);
  }

  const Graph& graph_;
  const Graph& sized_;
  Uses uses_;
};

// Adds the steps again, for one part's channels alone.
void add_part(Builder& build, const Graph& sized, const Fused& fused, size_t index) {
  Graph& graph = build.graph();
  const Part& part = fused.parts[index];
  const auto narrowed = [&](int64_t size) { return size / fused.size * part.count; };
  const auto own_channels = [&](ValueId id, int64_t axis) {
    const Tensor whole = *graph.constant(id);
    const std::span<const float> values = whole.values<float>();
    std::vector<float> kept;
    for_each_element(whole, axis, [&](int64_t position, int64_t channel) {
      const int64_t digit = channel / fused.run % fused.size;
      if (digit >= part.first && digit < part.first + part.count) kept.push_back(values[position]);
    });
    Shape shape = whole.shape();
    shape[axis] = narrowed(shape[axis]);
    return build.constant(Tensor::of(shape, kept));
  };

  ValueId result = kNoValue;
  for (auto [node, axis] : fused.steps) {
    const Shape& shape = sized.type(node.outputs[0]).shape;
    build.named(fmt::format("{}/{}", std::exchange(node.name, {}), index));
    if (is_product(node)) {
      node.inputs[1] = own_channels(node.inputs[1], filters_of(graph, node).value().output_axis());
      if (node.input(2) != kNoValue) node.inputs[2] = own_channels(node.inputs[2], 0);
    } else if (node.op == "Add") {
      node.inputs = {result, own_channels(node.inputs[graph.constant(node.inputs[0]) != nullptr ? 0 : 1], 0)};
    } else {
      node.inputs[0] = result;
    }
    if (node.op == "Reshape") {
      // The other sizes may be symbolic.
      Ints others(shape.size(), 1);
      Ints own(shape.size(), 0);
      others[axis] = 0;
      own[axis] = narrowed(shape[axis]);
      node.inputs[1] =
          build.add("Add", {build.add("Mul", {node.inputs[1], build.ints(others)}), build.ints(own)});
    }
    result = build.add(node, 1)[0];
  }
  const std::string name = graph.nodes.back().name;
  graph.nodes.push_back(part.drops_axis
                            ? Node{"Squeeze", name, {result, build.ints({part.axis})}, {part.result}}
                            : Node{"Identity", name, {result}, {part.result}});
}

}  // namespace

void split_products(Graph& graph, const Graph& sized, std::span<const std::string> kept_whole) {
  const std::set<ValueId> before_products = values_before(graph, is_product);
  const FusedFinder finder(graph, sized);
  std::map<ValueId, Fused> by_whole;
  for (const Node& node : graph.nodes) {
    if (!before_products.contains(node.outputs[0]) || std::ranges::count(kept_whole, node.name) > 0) continue;
    if (std::optional<Fused> fused = finder.find(node))
      by_whole[fused->steps.back().node.outputs[0]] = *fused;
  }

  Builder build(graph);
  build.folding();
  for (Node& node : std::exchange(graph.nodes, {})) {
    const auto fused = by_whole.find(node.input(0));
    if (fused == by_whole.end()) {
      graph.nodes.push_back(std::move(node));
      continue;
    }
    for (size_t k = 0; k < fused->second.parts.size(); ++k) {
      if (std::ranges::count(node.outputs, fused->second.parts[k].result) > 0)
        add_part(build, sized, fused->second, k);
    }
  }
}

}  // namespace vtakit::quantize
