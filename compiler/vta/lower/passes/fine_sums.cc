#include "compiler/vta/lower/passes/fine_sums.h"

#include <cmath>

#include "compiler/vta/ir/refusal.h"
#include "compiler/vta/lower/passes/fused_residual.h"
#include "compiler/vta/lower/places.h"

namespace vtakit::accel {
namespace {

// The share of kTolerance that may be spent ahead of the last rescaling.
constexpr double kInnerTolerance = 0.024;

// Inner results are kept this much finer than the output, where the residual's scale permits.
constexpr double kFineUnitsPerStep = 128;
constexpr double kCoarsestUnitsPerStep = 64;
constexpr double kFineUnitsPerWideStep = 16;
constexpr int64_t kMaxResidualPasses = 16;

double fine_units_per_step(const Rounding& rounding) {
  return is_wide(rounding.type) ? kFineUnitsPerWideStep : kFineUnitsPerStep;
}

int branch_count(const Rounding& rounding) { return rounding.slope == 1 ? 1 : 2; }

// What the sums need to hold ahead of the residual, with a margin at each end.
Range inner_range(const Rounding& rounding, double margin) {
  const Range useful = rounding.useful_range();
  if (rounding.slope == 1) return rounding.clamp.clamped({useful.min - margin, useful.max + margin});
  const double reach = std::max(-useful.min, useful.max) + margin;
  return {-reach, reach};
}

// leaky(x) = max(x, 0) + slope * min(x, 0), with the second part worked out in a copy of the sums.
double apply_slopes(const Rounding& rounding, double reach, double unit, double tolerance,
                    PassWriter& writer) {
  const double slope = std::abs(rounding.slope);
  const auto side = [&](Range range, double side_unit) {
    return writer.rescale(rounding, rounding.clamp.clamped(range), {side_unit}, tolerance);
  };
  writer.copy_to_scratch();
  double error = writer.emit(side({0, reach}, unit));
  error += writer.emit(side({-reach / slope, 0}, unit / slope), kScratch);
  if (rounding.slope < 0) writer.emit(uniform_pass(AluOp::kMul, -1, writer.lanes, kScratch));
  writer.add_scratch();
  return error;
}

// The same, with each lane's slope folded into its scale.
double apply_channel_slopes(const Rounding& rounding, double reach, double unit, double tolerance,
                            PassWriter& writer) {
  Rounding sloped = rounding;
  std::vector<int32_t> signs;
  for (size_t lane = 0; lane < writer.lanes; ++lane) {
    const double slope = rounding.channel_slopes[lane % rounding.channel_slopes.size()];
    signs.push_back(int{slope > 0} - int{slope < 0});
    if (slope != 0) sloped.lanes[lane] = sloped.lanes[lane].then({std::abs(slope)});
  }
  writer.copy_to_scratch();
  double error = writer.emit(writer.rescale(rounding, {0, reach}, {unit}, tolerance));
  error += writer.emit(writer.rescale(sloped, {-reach, 0}, {unit}, tolerance), kScratch);
  if (std::ranges::min(signs) < 1)
    writer.emit(Pass{.operation = AluOp::kMul, .tile = kScratch, .operands = {std::move(signs)}});
  writer.add_scratch();
  return error;
}

// Does all that comes before the residual, and leaves whole numbers of `unit` within `inner`. The tolerance
// and the error that it returns count the rounding's steps.
double to_fine_unit(const Rounding& rounding, Range inner, double unit, double tolerance,
                    PassWriter& writer) {
  const int branches = branch_count(rounding);
  const double each = tolerance * rounding.step / unit / branches - 0.5;
  const auto bend = rounding.channel_slopes.empty() ? apply_slopes : apply_channel_slopes;
  const double error = branches == 2 ? bend(rounding, inner.max, unit, each, writer)
                                     : writer.emit(writer.rescale(rounding, inner, {unit}, each));
  writer.hold(to_whole_numbers(inner, unit));
  return (error + 0.5 * branches) * unit / rounding.step;
}

Term residual_term(const Rounding& rounding, int64_t channels, int weight) {
  return {.input = rounding.residual->id,
          .input_channels = channels,
          .input_type = rounding.residual_type,
          .zero_point = plane_origin(rounding.residual_type),
          .outputs = {0, channels},
          .uniform_weight = static_cast<int8_t>(weight)};
}

// Returns the units in one step of the residual. One weight gives up to 127. Between 8-bit tensors more take
// further passes, and otherwise a multiplication.
int64_t plan_residual(const Rounding& rounding, PassWriter& writer) {
  constexpr auto kLargestWeight = static_cast<double>(kInt8.max());
  const double scale = rounding.residual->quantization.scale;
  const IntType type = rounding.residual_type;
  const double steps = std::abs(scale) / rounding.step;
  const double wanted = std::ceil(steps * fine_units_per_step(rounding));
  const auto refuse_unless_within = [&](double count, double limit) {
    refuse_unless(count >= 1 && count <= limit, "the addend's scale is {:.3g} times the sum's", steps);
  };

  double weight = std::min(wanted, kLargestWeight);
  double times = 1;
  if (!is_wide(type) && !is_wide(rounding.type)) {
    times = std::ceil(steps * kCoarsestUnitsPerStep * branch_count(rounding) / kLargestWeight);
    refuse_unless_within(times, kMaxResidualPasses);
  } else {
    const int64_t most = kSumLimit / type.count();
    refuse_unless_within(wanted, static_cast<double>(most));
    times = std::ceil(wanted / kLargestWeight);
    weight = std::ceil(wanted / times);
  }
  writer.plan.residual =
      residual_term(rounding, writer.channels, static_cast<int>(std::copysign(weight, scale)));
  return writer.plan.residual->uniform_weight * static_cast<int64_t>(times);
}

// The array gives the residual's distance from its plane origin.
void add_residual(const Rounding& rounding, int64_t multiple, PassWriter& writer) {
  const Term& term = *writer.plan.residual;
  const int64_t reach = (plane_origin(term.input_type) - term.input_type.min()) * std::abs(multiple);
  writer.hold({writer.sums.begin - reach, writer.sums.end + reach});

  const int64_t times = multiple / term.uniform_weight;
  if (term.planes() == 1 && times <= kMaxResidualPasses && (times <= 4 || !is_wide(rounding.type))) {
    writer.plan.passes.insert(writer.plan.passes.end(), times, Pass{.kind = Pass::Kind::kAddResidual});
    return;
  }
  for (int plane = term.planes() - 1; plane >= 0; --plane) {
    writer.emit(Pass{.kind = Pass::Kind::kAddResidual,
                     .tile = kScratch,
                     .place = plane,
                     .starts_tile = plane == term.planes() - 1});
    if (plane > 0) writer.emit(uniform_pass(AluOp::kShr, -kPlaneBits, writer.lanes, kScratch));
  }
  if (times > 1) writer.emit(uniform_pass(AluOp::kMul, static_cast<int32_t>(times), writer.lanes, kScratch));
  writer.add_scratch();
}

// The residual's scale is a whole number of the fine unit, so it joins without error.
void round_on_alu(const Rounding& rounding, PassWriter& writer) {
  const double step = rounding.step;
  const int64_t multiple = rounding.residual ? plan_residual(rounding, writer) : 0;
  const double unit =
      multiple != 0 ? rounding.residual->quantization.scale / multiple : step / fine_units_per_step(rounding);

  Range inner = inner_range(rounding, unit);
  if (rounding.follows_a_rounding && rounding.is_plain_sum()) {
    // So wide that it takes no clamping.
    const Range reached = rounding.lanes[0](to_range({writer.sums.begin - 1, writer.sums.end + 1}));
    inner = rounding.clamp.clamped({reached.min - step, reached.max + step});
  }
  const double error = to_fine_unit(rounding, inner, unit, rounding.scaled(kInnerTolerance), writer);

  Rounding last{std::vector(writer.lanes, Affine{unit})};
  last.type = rounding.type;
  if (rounding.residual) {
    add_residual(rounding, multiple, writer);
    const double origin =
        dequantization(rounding.residual->quantization)(plane_origin(rounding.residual_type));
    last.lanes.assign(writer.lanes, {unit, origin});
  }
  writer.emit(
      writer.rescale(last, rounding.range, {step, rounding.offset}, rounding.scaled(kTolerance) - error));
}

void add_fused(const Rounding& rounding, FusedResidual fused, PassWriter& writer) {
  writer.complete_sums();
  writer.plan.residual = residual_term(rounding, writer.channels, fused.weight);
  for (Pass& pass : fused.passes) writer.emit(std::move(pass));
}

// Returns false, and writes nothing, if that cannot keep the tolerance.
bool round_in_array(const Rounding& rounding, PassWriter& writer) {
  const double tolerance = rounding.scaled(kTolerance);
  const auto plan = [&](Span sums, const Affine& to_real) {
    std::optional<FusedResidual> fused = plan_fused_residual(rounding, sums, to_real, writer.lanes);
    return fused && fused->error <= tolerance ? fused : std::nullopt;
  };

  // The integers of a tensor or of an inner rounding need no finer unit.
  if (rounding.is_plain_sum() && rounding.clamp.is_unbounded() && writer.sum_error == 0) {
    if (auto fused = plan(writer.sums, rounding.lanes[0])) {
      add_fused(rounding, std::move(*fused), writer);
      return true;
    }
  }

  const Range inner = inner_range(rounding, rounding.step);
  const double unit = rounding.step * finest_kept_unit(Affine{1 / rounding.step}(inner));
  auto fused = plan(to_whole_numbers(inner, unit), {unit});
  PassWriter trial = writer;
  if (!fused || refusal_of([&] { to_fine_unit(rounding, inner, unit, tolerance - fused->error, trial); }))
    return false;
  writer = std::move(trial);
  add_fused(rounding, std::move(*fused), writer);
  return true;
}

}  // namespace

void round_in_two_steps(const Rounding& rounding, PassWriter& writer) {
  const bool may_fuse =
      rounding.residual && writer.extensions.fused_requantize && writer.extensions.fused_residual;
  if (!may_fuse || !round_in_array(rounding, writer)) round_on_alu(rounding, writer);
}

}  // namespace vtakit::accel
