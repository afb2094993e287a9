#include "compiler/vta/lower/rows/error_budget.h"

#include <cmath>

#include "compiler/vta/ir/contract.h"
#include "compiler/vta/ir/refusal.h"

namespace vtakit::accel {

ErrorBudget::ErrorBudget(const std::vector<Stage>& stages, int64_t channel_count, double reach, bool rounds) {
  std::vector<Affine> maps(channel_count);
  double steepest = 1;
  bool is_affine = true;  // but for clamps, which only hide errors
  auto stage = stages.begin();
  for (; stage != stages.end() && !std::holds_alternative<Quantize>(*stage); ++stage) {
    if (const auto* scale = std::get_if<Scale>(&*stage)) {
      for (int64_t c = 0; c < channel_count; ++c) maps[c] = maps[c].then(scale->channels[c]);
    } else if (const auto* leaky = std::get_if<LeakyRelu>(&*stage)) {
      steepest *= std::max(std::abs(leaky->slope), 1.0);
      is_affine = false;
    } else if (std::holds_alternative<Residual>(*stage)) {
      is_affine = false;
    } else if (!std::holds_alternative<Clamp>(*stage)) {
      break;
    }
  }
  refuse_unless(stage != stages.end() && std::holds_alternative<Quantize>(*stage),
                "what follows it cannot do so unless its result is quantised");

  const auto& [quantization, rounded_type] = std::get<Quantize>(*stage);
  type = rounded_type;
  steps = row_error_bound(type) - (rounds ? 0.5 : error_bound(type));
  const Range results = representable(quantization, type);
  const double margin = row_error_bound(type) * quantization.scale;
  for (const auto [scale, bias] : maps) {
    const double span = std::max(results.max - bias, bias - results.min) + margin;
    channels.push_back({steepest * std::abs(scale) / quantization.scale,
                        is_affine && scale != 0 ? std::min(reach, span / std::abs(scale)) : reach});
  }
}

void ErrorBudget::require_within(double error) const {
  refuse_unless(error <= steps,
                "32-bit arithmetic could be {:.3g} steps off for its scales, where {} are allowed",
                error + row_error_bound(type) - steps, row_error_bound(type));
}

}  // namespace vtakit::accel
