// Writes Round, Floor, Ceil and the sign of a layer's result as QuantizeLinear, the one rounding that a layer
// has. A nudge far below the contract's 1/32 of a step sends a value that is exactly on the border the right
// way, which matters where scales are powers of two.
#include <algorithm>
#include <cmath>

#include "compiler/ops/integer_types.h"
#include "compiler/vta/grids/steps.h"

namespace vtakit::grids {
namespace {

// It must also outlast the rounding of a float32 of this size.
double nudge_for(Range range) { return std::max(0x1p-11, peak(range) * 0x1p-22); }

// The results of products, means and sums of quantised tensors, up to their next QuantizeLinear. A function
// of one quantised tensor is left to its table, which is exact.
std::vector<bool> find_unrounded(const Analysis& analysis) {
  const Constants& constants = analysis.constants();
  std::vector<bool> unrounded(analysis.graph().values.size());
  for (const Node& node : analysis.graph().nodes) {
    const std::optional<Form> form = form_of(constants, node);
    const auto has_grid = [&](ValueId id) {
      return !constants.contains(id) && grid_behind(constants, analysis.uses(), id) != nullptr;
    };
    const bool mixes = form == Form::kPool || form == Form::kGlobalPool
                           ? has_grid(node.inputs[0])
                           : (form == Form::kArithmetic || form == Form::kMatrixProduct) &&
                                 std::ranges::all_of(std::span(node.inputs).first(2), has_grid);
    const bool passes_on =
        (form || placement::is_rearrangement(node)) && form != Form::kConvolution &&
        form != Form::kMatrixProduct &&
        std::ranges::any_of(node.inputs, [&](ValueId id) { return id != kNoValue && unrounded[id]; });
    unrounded[node.outputs[0]] = mixes || passes_on || has_quantised_weights(constants, node);
  }
  return unrounded;
}

// The `x` of Where(x >= 0, 1, -1).
ValueId signed_operand(const Analysis& analysis, const Node& where) {
  const Graph& graph = analysis.graph();
  const auto is = [&](ValueId id, double value) {
    const Tensor* constant = graph.constant(id);
    return constant != nullptr && constant->rank() == 0 && constant->dtype() == DType::kFloat32 &&
           constant->as_double(0) == value;
  };
  const int producer = where.op == "Where" ? analysis.uses().producer(where.inputs[0]) : Uses::kNoNode;
  if (producer == Uses::kNoNode || !is(where.inputs[1], 1) || !is(where.inputs[2], -1)) return kNoValue;
  const Node& test = graph.nodes[producer];
  return test.op == "GreaterOrEqual" && is(test.inputs[1], 0) ? test.inputs[0] : kNoValue;
}

ValueId with_number(Builder& build, const std::string& op, ValueId x, double number) {
  return build.add(op, {x, build.scalar(DType::kFloat32, number)});
}

// Factors that make the nudge as small, beside each channel's range, as the last bit of a float32. The batch
// norms of binary networks differ by many powers of ten from one channel to the next.
Tensor magnifiers(const Analysis& analysis, ValueId x) {
  const auto factor = [](Range range) {
    return std::ldexp(1, 12 - std::clamp(std::ilogb(peak(range)), -100, 100));
  };
  const LinearLayer* layer = analysis.linear_layer_of(x);
  if (layer == nullptr) return Tensor::of<float>({}, {static_cast<float>(factor(analysis.range(x)))});
  const Range inputs = analysis.range(layer->input);
  return layer->by_channel(analysis.graph().type(x).rank(),
                           [&](const Filter& filter) { return factor(filter.results(inputs)); });
}

Edit sign_as_rounding(ValueId x, const Tensor& factors) {
  return {[=](Builder& build, const Node& /*where*/) {
    const ValueId magnified = build.add("Mul", {x, build.constant(factors)});
    const ValueId steps = with_number(build, "Add", magnified, 0.5 + nudge_for({0, 1}));
    const ValueId bit =
        through_grid(build, with_number(build, "Min", build.add("Relu", {steps}), 1), 1, DType::kInt8);
    with_number(build, "Sub", with_number(build, "Mul", bit, 2), 1);
  }};
}

Edit rounding_as_nearest(Range range, DType type) {
  return {[=](Builder& build, const Node& node) {
    const double down = node.op == "Floor" ? 1 : -1;
    const ValueId steps = node.op == "Round"
                              ? node.inputs[0]
                              : with_number(build, "Sub", node.inputs[0], down * (0.5 - nudge_for(range)));
    through_grid(build, steps, 1, type);
  }};
}

}  // namespace

Edits round_to_nearest(const Analysis& analysis) {
  const std::vector<bool> unrounded = find_unrounded(analysis);
  Edits edits;
  for (const Node& node : analysis.graph().nodes) {
    const ValueId x = is_rounding(node) ? node.inputs[0] : signed_operand(analysis, node);
    if (x == kNoValue || !unrounded[x]) continue;
    const Range range = analysis.range(x);
    if (!is_rounding(node)) {
      if (is_finite(range)) edits[node.outputs[0]] = sign_as_rounding(x, magnifiers(analysis, x));
    } else if (const auto type = integer_type_for(std::floor(range.min), std::ceil(range.max))) {
      edits[node.outputs[0]] = rounding_as_nearest(range, *type);
    }
  }
  return edits;
}

}  // namespace vtakit::grids
