// Offloads a layer whose weights and result are quantised, but not its input, as the first of many QONNX
// models. The result's step says how fine a 16-bit grid the input needs. Nothing bounds the input, so the
// host checks it, and computes the layer itself for one that is beyond the grid.
#include <algorithm>
#include <cmath>

#include "compiler/vta/grids/steps.h"

namespace vtakit::grids {
namespace {

// A finer grid moves fewer results across a rounding, and leaves more inputs to the host. This one reaches
// about ten times as far as inputs of random signs need to fill the result's levels, if that is fine enough.
// It is a power of two, and so holds whole inputs exactly.
std::optional<double> input_step(const Analysis& analysis, const Node& product, const LinearLayer& layer,
                                 ValueId result) {
  constexpr double kCoarsest = 0.25;  // In steps of the result.
  constexpr double kHeadroom = 8;
  const auto terms = static_cast<double>(element_count(analysis.constants().shape(product.inputs[1]))) /
                     static_cast<double>(layer.filters.size());
  const double levels = analysis.range(result).max - analysis.range(result).min;
  const double just_filling = levels * std::sqrt(terms) / INT16_MAX;
  // Ordinary inputs would be beyond the grid.
  if (just_filling > kCoarsest) return std::nullopt;
  const double in_steps = std::min(kCoarsest, kHeadroom * just_filling);
  const double step =
      std::exp2(std::floor(std::log2(in_steps / (layer.slope() * analysis.gain(layer.result)))));
  return std::isnormal(static_cast<float>(step)) ? std::optional(step) : std::nullopt;
}

// Adds copies of `nodes`, which read each other, constants of `source`, and the values in `copies`.
ValueId copy_nodes(Builder& build, const Graph& source, std::span<const Node> nodes,
                   std::map<ValueId, ValueId> copies) {
  ValueId last = kNoValue;
  for (Node node : nodes) {
    for (ValueId& id : node.inputs) {
      if (copies.contains(id)) {
        id = copies.at(id);
      } else if (id != kNoValue) {
        id = build.constant(*source.constant(id));
      }
    }
    const ValueId original = node.outputs[0];
    last = copies[original] = build.add(std::move(node), 1)[0];
  }
  return last;
}

// A branch of the If, which takes the accelerator's result and the layer's input.
Graph empty_branch(const Builder& build, ValueId result, ValueId input) {
  Graph branch;
  branch.outputs = {branch.add_input("result", build.type(result))};
  branch.add_input("input", build.type(input));
  return branch;
}

Edit guarded_layer(const std::vector<Node>& nodes, const Node& product, double step) {
  const std::string guard = product.name + "/guard";
  const ValueId x = product.inputs[0];
  const double limit = step * INT16_MAX;
  const auto write = [=, name = product.name](Builder& build, const Node& /*quantize*/) {
    const ValueId rounded = through_grid(build.named(name + "/input"), x, step, DType::kInt16);
    const ValueId result = copy_nodes(build, build.graph(), nodes, {{x, rounded}});

    Graph on_host = empty_branch(build, result, x);
    Builder inner(on_host);
    on_host.outputs = {copy_nodes(inner, build.graph(), nodes, {{x, on_host.inputs[1]}})};
    for (Node& node : on_host.nodes) node.name = guard;
    build.named(guard);
    const ValueId largest = build.add("ReduceMax", {build.add("Abs", {x})}, {{"keepdims", 0}});
    build.add(
        {.op = "If",
         .inputs = {build.add("LessOrEqual", {largest, build.scalar(DType::kFloat32, limit)}), result, x},
         .attributes = {{"rare_else", 1}},
         .subgraphs = {empty_branch(build, result, x), std::move(on_host)}},
        1);
  };
  const std::string reason = fmt::format(
      "the layer's input is not quantised: the CPU computes it again if that passes {:.4g} in magnitude",
      limit);
  return {write, {product.name}, {{guard, {reason}}}};
}

}  // namespace

Edits round_float_inputs(const Analysis& analysis) {
  const Graph& graph = analysis.graph();
  const Constants& constants = analysis.constants();
  const Uses& uses = analysis.uses();
  Edits edits;
  for (const Node& product : graph.nodes) {
    if (!has_quantised_weights(constants, product) ||
        grid_behind(constants, uses, product.inputs[0]) != nullptr)
      continue;
    const std::vector<const Node*> chain = chain_to_rounding(constants, uses, product);
    const std::optional<LinearLayer> layer = whole_linear_layer(constants, uses, product);
    if (chain.empty() || !layer) continue;
    const std::optional<double> step = input_step(analysis, product, *layer, chain.back()->outputs[0]);
    if (!step) continue;

    std::vector<Node> nodes;
    for (const Node* node : chain) {
      for (const ValueId id : node->inputs) {
        if (id != kNoValue && constants.contains(id) && graph.constant(id) == nullptr)
          nodes.push_back(graph.nodes[uses.producer(id)]);
      }
      nodes.push_back(*node);
    }
    edits[chain.back()->outputs[0]] = guarded_layer(nodes, product, *step);
  }
  return edits;
}

}  // namespace vtakit::grids
