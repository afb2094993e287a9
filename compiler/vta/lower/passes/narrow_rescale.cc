#include "compiler/vta/lower/passes/narrow_rescale.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vtakit::accel {
namespace {

constexpr int64_t kFewLevels = 64;

// REQUANT adds its bias in whole inputs. Shifting those up first gives the bias a fraction.
std::optional<Rescale> with_magnified_requant(RescaleGoal goal) {
  const double coarsest = std::ranges::max(goal.lanes, {}, &Affine::scale).scale;
  const int bits = std::ilogb(coarsest / goal.tolerance) + 1;
  if (bits <= 0 || bits > 30) return {};
  for (Affine& lane : goal.lanes) lane.scale = std::ldexp(lane.scale, -bits);
  const int64_t factor = int64_t{1} << bits;
  goal.inputs = {goal.inputs.begin * factor, (goal.inputs.end - 1) * factor + 1};
  if (!std::in_range<int32_t>(goal.inputs.begin) || !std::in_range<int32_t>(goal.inputs.end)) return {};
  for (int64_t& reach : goal.reaches) reach *= factor;
  std::optional<Rescale> rescale = plan_rescale(goal, true);
  if (rescale) {
    rescale->passes.insert(rescale->passes.begin(), {uniform_pass(AluOp::kAdd, 0, goal.lanes.size()),
                                                     uniform_pass(AluOp::kShr, -bits, goal.lanes.size())});
  }
  return rescale;
}

}  // namespace

std::optional<Rescale> plan_narrow_rescale(RescaleGoal goal, bool has_requantize) {
  const auto is_power_of_two = [](const Affine& lane) {
    return lane.scale == std::ldexp(1, std::ilogb(lane.scale));
  };
  const double tolerance = goal.tolerance;
  if (goal.results.size() <= kFewLevels || std::ranges::all_of(goal.lanes, is_power_of_two)) {
    for (const double closer : {0x1p-12, 0x1p-9}) {
      if (closer > tolerance) break;
      goal.tolerance = closer;
      std::optional<Rescale> best = plan_rescale(goal, has_requantize);
      std::optional<Rescale> magnified = has_requantize ? with_magnified_requant(goal) : std::nullopt;
      if (magnified && (!best || magnified->passes.size() < best->passes.size())) return magnified;
      if (best) return best;
    }
  }
  goal.tolerance = tolerance;
  return plan_rescale(goal, has_requantize);
}

}  // namespace vtakit::accel
