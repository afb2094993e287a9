#include "compiler/vta/lower/passes/pass_writer.h"

#include <cmath>

#include "compiler/vta/ir/refusal.h"
#include "compiler/vta/lower/passes/narrow_rescale.h"

namespace vtakit::accel {

Rescale PassWriter::rescale(const Rounding& rounding, Range range, Quantization unit,
                            double tolerance) const {
  RescaleGoal goal{.lanes = rounding.lanes,
                   .inputs = sums,
                   .reaches = reaches,
                   .results = to_whole_numbers(range, unit.scale, unit.zero_point),
                   .zero_point = unit.zero_point};
  for (Affine& lane : goal.lanes) {
    lane = {lane.scale / unit.scale, lane.bias / unit.scale + unit.zero_point};
    refuse_unless(std::isnormal(lane.scale) && lane.scale > 0 && std::isfinite(lane.bias),
                  "a scale or bias is not a usable number");
  }
  const auto [least, most] = std::ranges::minmax(goal.lanes, {}, &Affine::scale);
  const double inherited = sum_error * most.scale;
  goal.tolerance = tolerance - inherited;
  auto planned = is_wide(rounding.type) ? plan_close_rescale(goal, extensions.requantize)
                                        : plan_narrow_rescale(goal, extensions.requantize);
  refuse_unless(planned.has_value(), "32-bit arithmetic cannot rescale by {:.3g} to {:.3g} within {}",
                least.scale, most.scale, is_wide(rounding.type) ? "8 steps of 16 bits" : "1/32 of a step");
  planned->error += inherited;
  return std::move(*planned);
}

double PassWriter::emit(Rescale rescale, WorkTile tile) {
  for (Pass& pass : rescale.passes) {
    pass.tile = tile;
    emit(std::move(pass));
  }
  return rescale.error;
}

void PassWriter::emit_merging(Passes passes) {
  for (Pass& pass : passes) append_merging(plan.passes, std::move(pass));
}

void PassWriter::hold(Span integers) {
  sums = integers;
  sum_error = 0;
  reaches.clear();
}

void PassWriter::complete_sums() {
  if (plan.passes.empty()) emit(uniform_pass(AluOp::kAdd, 0, lanes));
}

void PassWriter::copy_to_scratch() {
  complete_sums();
  emit(copy_pass(kScratch, kSums));
}

}  // namespace vtakit::accel
