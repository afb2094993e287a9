// Softmax: each weight over its row's total. It takes the quickest way to the weights that keeps the bound.
#include <cmath>

#include "compiler/vta/lower/rows/error_budget.h"
#include "compiler/vta/lower/rows/exponentials.h"
#include "compiler/vta/lower/rows/row_stencil.h"
#include "compiler/vta/lower/rows/scalar_math.h"

namespace vtakit::accel {
namespace {

// The most that a share of up to `reach` can be off, in any row. A share p = w / total errs by w's error
// times (1 - p) / total, and by the other weights' errors times p / total. Those are largest if the others
// are equal. A smaller total is worse, and the least has a weight of 1 on one side: this element, or another.
double worst_share_error(const Exponentials& weights, int64_t length, double reach, double division_error) {
  constexpr int kSamples = 64;
  constexpr double kMargin = 1.02;  // for what lies between the samples, and for products of two errors
  const auto others = static_cast<double>(std::max<int64_t>(length - 1, 1));
  double worst = 0;
  for (int sample = 0; sample <= kSamples; ++sample) {
    const double share = reach * sample / kSamples;
    const double total = 1 / std::max(share, 1 - share);
    const double own = (1 - share) * weights.error.at(share * total);
    const double foreign = share * others * weights.error.at((1 - share) * total / others);
    worst = std::max(worst, (own + foreign) / total + share * division_error);
  }
  return kMargin * worst;
}

// What the last REQUANT rounds to. It is the layer's own first rounding, if nothing comes before that.
struct ShareGrid {
  Quantization quantization;
  Span results;
  bool is_first_rounding;
};

ShareGrid share_grid(const Layer& layer) {
  constexpr double kFinest = 0x1p-28;
  const auto* first = std::get_if<Quantize>(&layer.stages.front());
  if (first != nullptr && first->quantization.scale >= kFinest && first->quantization.scale <= 1)
    return {first->quantization, {first->type.min(), first->type.max() + 1}, true};
  const double unit = kFinest * (kMaxMultiplier + 1) / kMaxMultiplier;
  return {{unit}, {0, std::llround(1 / unit) + 1}, false};
}

std::optional<Reason> why_not_softmax(const LayerContext& context) {
  return reason_unless(context.core<Softmax>() != nullptr, "it is not a softmax");
}

Stencil lower_softmax(const LayerContext& context) {
  check_rows(context);
  const auto& mask = context.core<Softmax>()->mask;
  refuse_unless(context.input_quantization().scale > 0 && (!mask || mask->values.quantization.scale > 0),
                "its input has a scale that is not positive");
  const int64_t length = context.input().channels;
  const ShareGrid grid = share_grid(context.layer);
  const ErrorBudget budget(context.layer.stages, length, 1, grid.is_first_rounding);
  const double steps_per_unit =
      std::ranges::max(budget.channels, {}, &ErrorBudget::Channel::steps_per_unit).steps_per_unit;
  const double reach = std::ranges::max(budget.channels, {}, &ErrorBudget::Channel::reach).reach;
  const double inner_rounding = grid.is_first_rounding ? 0 : grid.quantization.scale / 2;

  std::optional<Exponentials> weights;
  double factor = 0;
  double least_total = 0;
  double error = Range{}.max;
  for (const ExponentialMethod method : kExponentialMethods) {
    if (error <= budget.steps) break;
    std::optional<Exponentials> tried = method(context);
    if (!tried) continue;
    weights = std::move(tried);
    factor = std::ldexp(1 / grid.quantization.scale, -weights->total_shift);
    least_total = std::ldexp(weights->largest, -weights->total_shift);
    const double division_error = inverse_word_error(1, factor) + 1 / least_total;
    error = steps_per_unit * (worst_share_error(*weights, length, reach, division_error) + inner_rounding);
  }
  refuse_unless(weights.has_value(), "its input's scales are too large, or too far apart, for 32 bits");
  budget.require_within(error);

  RowBuilder& build = weights->build;
  const Floating total{weights->total, build.constant(0), std::ilogb(least_total * 0.99)};
  const Variable word = inverse_word(build, total, 1, factor);
  build.requantize_rows(build.constant(0), word, grid.results, grid.quantization.zero_point);
  return row_stencil(context, weights->input, std::move(build).finish(), grid.results,
                     dequantization(grid.quantization));
}

}  // namespace

const Strategy kSoftmaxStrategy{"softmax", why_not_softmax, lower_softmax};

}  // namespace vtakit::accel
