#include "compiler/vta/grids/transfer.h"

#include <algorithm>
#include <cmath>

#include "compiler/vta/capabilities/conditions.h"

namespace vtakit::grids {
namespace {

struct Function {
  std::string_view op;
  double slope;
  // Of one that saturates on both sides. The others stay between zero and their input.
  std::optional<Range> range;
};

constexpr Function kFunctions[] = {
    {"Erf", 1.13, Range{-1, 1}},
    {"Gelu", 1.13},
    {"HardSwish", 1.5},
    {"Mish", 1.1},
    {"Sigmoid", 0.25, Range{0, 1}},
    {"Softmax", 0.5, Range{0, 1}},
    {"Swish", 1.1},
    {"Tanh", 1, Range{-1, 1}},
};

// Each element of the result is one of the first input's, a mean of some, or zero.
bool picks_or_averages(const Node& node) {
  constexpr std::string_view kOps[] = {"AveragePool",   "DepthToSpace", "Gather",    "GlobalAveragePool",
                                       "GlobalMaxPool", "MaxPool",      "ReduceMax", "ReduceMean",
                                       "Slice",         "SpaceToDepth", "Split"};
  if (node.op == "Resize")
    return node.attributes.text("mode", "nearest") != "cubic" &&
           node.attributes.real("extrapolation_value", 0) == 0;
  if (node.op == "Pad") return node.input(2) == kNoValue;
  if (node.op == "MaxPool" && node.outputs.size() > 1) return false;
  return placement::is_rearrangement(node) || std::ranges::count(kOps, node.op) > 0;
}

Range product_of(Range a, Range b) {
  return hull({a.min * b.max, a.min * b.min}, {a.max * b.min, a.max * b.max});
}

Transfer through_maps(const ChannelMaps& channels, Range input) {
  Transfer transfer{{0, 0}, {{channels.input, 0}}};
  for (const Affine& map : channels.maps) {
    transfer.range = hull(transfer.range, image_of(map, input));
    transfer.terms[0].slope = std::max(transfer.terms[0].slope, std::abs(map.scale));
  }
  return transfer;
}

// Whether `gate` saturates on both sides as a function of a multiple of `x`, as in SiLU and GELU.
bool is_gate_of(const Constants& constants, const Uses& uses, ValueId gate, ValueId x) {
  bool saturates = false;
  while (gate != x && uses.producer(gate) != Uses::kNoNode) {
    const Node& node = constants.graph().nodes[uses.producer(gate)];
    const std::optional<ChannelMaps> linear = channel_maps(constants, node);
    if (linear && !linear->axis && (!saturates || linear->maps[0].bias == 0)) {
      gate = linear->input;
    } else if (!saturates && (node.op == "Erf" || node.op == "Sigmoid" || node.op == "Tanh")) {
      saturates = true;
      gate = node.inputs[0];
    } else {
      return false;
    }
  }
  return saturates && gate == x;
}

Transfer through_multiplication(const Constants& constants, const Uses& uses, const Node& node,
                                const RangeOf& range_of) {
  const ValueId a = node.inputs[0];
  const ValueId b = node.inputs[1];
  const Range range = product_of(range_of(a), range_of(b));
  // A gate is flat where its input is large, so the product rule would be far too wary.
  if (is_gate_of(constants, uses, b, a)) return {range, {{a, 2 * peak(range_of(b))}, {b, 0}}};
  if (is_gate_of(constants, uses, a, b)) return {range, {{b, 2 * peak(range_of(a))}, {a, 0}}};
  return {range, {{a, peak(range_of(b))}, {b, peak(range_of(a))}}};
}

Transfer through_conversion(const Constants& constants, const Node& node, Range input) {
  const accel::Quantize grid = constants.rounding(node);
  const double zero_point =
      grid.quantization.zero_point + placement::storage_offset(constants.graph().type(node.inputs[2]).dtype);
  const double step = grid.quantization.scale;
  const Range all = representable(grid.quantization, grid.type);
  if (node.op == "DequantizeLinear") return {hull(Affine{step, -step * zero_point}(input).clamped(all))};
  const Range steps = Affine{1 / step, zero_point}(input.clamped(all));
  // Near a half, the accelerator may round either way.
  return {hull({std::floor(steps.min + 0.25), std::ceil(steps.max - 0.25)}), {{node.inputs[0], 1 / step}}};
}

std::optional<Transfer> through_stage(const Constants& constants, const Node& node, const RangeOf& range_of) {
  const std::optional<Form> form = form_of(constants, node);
  const ValueId x = node.inputs[0];
  if (form == Form::kClamp) {
    const auto [input, bounds] = placement::bounds_of(constants, node);
    return Transfer{hull(range_of(input).clamped(bounds)), {{input, 1}}};
  }
  if (form == Form::kLeakyRelu) {
    ChannelMaps sides{.input = x, .maps = {Affine{}}};
    for (const double slope : placement::slopes_of(constants, node).values) sides.maps.push_back({slope, 0});
    return through_maps(sides, range_of(x));
  }
  if (form == Form::kHardSigmoid)
    return Transfer{{0, 1}, {{x, std::abs(node.attributes.real("alpha", 0.2))}}};
  const std::optional<ChannelMaps> maps = channel_maps(constants, node);
  return maps ? std::optional(through_maps(*maps, range_of(maps->input))) : std::nullopt;
}

std::optional<Transfer> through_node(const Constants& constants, const Uses& uses, const Node& node,
                                     const RangeOf& range_of) {
  const ValueId x = node.input(0);
  if (x == kNoValue) return std::nullopt;
  if (placement::is_conversion(node)) return through_conversion(constants, node, range_of(x));
  if (picks_or_averages(node)) return Transfer{range_of(x), {{x, 1}}};
  // Integers wrap, and 16-bit floats round.
  if (constants.graph().type(node.outputs[0]).dtype != DType::kFloat32 &&
      form_of(constants, node) != Form::kClamp)
    return std::nullopt;
  if (std::optional<Transfer> stage = through_stage(constants, node, range_of)) return stage;
  if (is_rounding(node)) return Transfer{{std::floor(range_of(x).min), std::ceil(range_of(x).max)}, {{x, 1}}};
  if (const auto* function = std::ranges::find(kFunctions, node.op, &Function::op);
      function != std::end(kFunctions))
    return Transfer{function->range.value_or(range_of(x)), {{x, function->slope}}};
  if (node.op == "Concat") {
    Transfer transfer{{0, 0}};
    for (const ValueId id : node.inputs) {
      transfer.range = hull(transfer.range, range_of(id));
      transfer.terms.push_back({id, 1});
    }
    return transfer;
  }
  if (node.inputs.size() != 2) return std::nullopt;
  const ValueId y = node.inputs[1];
  if (node.op == "Mul") return through_multiplication(constants, uses, node, range_of);
  if (node.op == "Add" || node.op == "Sum" || node.op == "Sub") {
    const Range added = Affine{node.op == "Sub" ? -1.0 : 1.0, 0}(range_of(y));
    return Transfer{{range_of(x).min + added.min, range_of(x).max + added.max}, {{x, 1}, {y, 1}}};
  }
  if (node.op != "MatMul" || !form_of(constants, node)) return std::nullopt;
  const auto terms = static_cast<double>(constants.shape(x).back());
  return Transfer{Affine{terms, 0}(product_of(range_of(x), range_of(y))),
                  {{x, terms * peak(range_of(y))}, {y, terms * peak(range_of(x))}}};
}

}  // namespace

bool is_finite(Range range) { return std::isfinite(range.min) && std::isfinite(range.max); }

double peak(Range range) { return std::max(-range.min, range.max); }

Range hull(Range a, Range b) {
  const auto ends = {a.min, a.max, b.min, b.max, 0.0};
  if (std::ranges::any_of(ends, [](double end) { return std::isnan(end); })) return {};
  return {std::min(ends), std::max(ends)};
}

Transfer transfer_of(const LinearLayer& layer, const RangeOf& range_of) {
  Transfer transfer{{0, 0}, {{layer.input, layer.slope()}}};
  const Range inputs = range_of(layer.input);
  for (const Filter& filter : layer.filters) transfer.range = hull(transfer.range, filter.results(inputs));
  return transfer;
}

std::optional<Transfer> transfer_of(const Constants& constants, const Uses& uses, const Node& node,
                                    const RangeOf& range_of) {
  std::optional<Transfer> transfer;
  accel::refusal_of([&] { transfer = through_node(constants, uses, node, range_of); });
  return transfer;
}

}  // namespace vtakit::grids
