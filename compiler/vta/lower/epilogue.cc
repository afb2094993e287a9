#include "compiler/vta/lower/epilogue.h"

#include <cmath>
#include <ranges>
#include <utility>

#include "compiler/vta/lower/passes/fine_sums.h"
#include "compiler/vta/lower/passes/functions.h"
#include "compiler/vta/lower/passes/fused_passes.h"
#include "compiler/vta/lower/passes/gates.h"
#include "compiler/vta/lower/places.h"

namespace vtakit::accel {
namespace {

void make_scales_positive(Rounding& rounding, PassWriter& writer) {
  if (std::ranges::none_of(rounding.lanes, [](const Affine& lane) { return lane.scale <= 0; })) return;
  std::vector<int32_t> signs;
  for (Affine& lane : rounding.lanes) {
    signs.push_back(int{lane.scale > 0} - int{lane.scale < 0});
    lane.scale = lane.scale != 0 ? std::abs(lane.scale) : rounding.step / 512;
  }
  writer.complete_sums();
  writer.emit(Pass{.operation = AluOp::kMul, .operands = {std::move(signs)}});
  const int64_t reach = std::max(-writer.sums.begin, writer.sums.end - 1);
  writer.sums = {-reach, reach + 1};
}

void round_function(const Rounding& rounding, PassWriter& writer) {
  require_room(rounding.is_linear() && is_uniform(rounding.lanes), "what differs between elements");
  const Lookup& lookup = *rounding.function;
  const Affine to_steps = rounding.lanes[0].then({1 / rounding.step, static_cast<double>(rounding.offset)});
  Curve curve{.inputs = writer.sums, .results = to_range(rounding.integers())};
  for (int64_t x = writer.sums.begin; x < writer.sums.end; ++x)
    curve.values.push_back(to_steps(lookup.entries[x - lookup.index_type.min()]));
  writer.emit_merging(approximate(writer.extensions, curve, rounding.type, writer.lanes));
}

// Where one grid is a multiple of another, up to half of all values are ties.
bool requantizes_with_ties(const Rounding& rounding, Span sums) {
  if (is_wide(rounding.type) || sums.size() > 2 * kInt8.count() || !is_uniform(rounding.lanes)) return false;
  const Range results = rounding.results();
  for (int64_t sum = sums.begin; sum < sums.end; ++sum) {
    const double value = rounding.lanes[0](static_cast<double>(sum));
    if (value > results.min && value < results.max && is_whole(value / rounding.step - 0.5)) return true;
  }
  return false;
}

// y = ceil(y / 2) + floor(y / 2). The first half steps up where y becomes odd, which is to be just after a
// tie, and the second where y becomes even, just before one.
void round_ties_to_even(const Rounding& rounding, PassWriter& writer) {
  constexpr double kMargin = 0.014;  // in steps; with twice a half's tolerance, it stays within kTolerance
  constexpr double kHalfTolerance = 0.005;
  const double step = rounding.step;
  const Range results = to_range(to_whole_numbers(rounding.results(), step));
  const auto half = [&](double side, int offset) {
    const auto bound = [&](double y) { return 2 * step * std::round(y / 2 + side / 4); };
    Rounding moved = rounding;
    moved.lanes.assign(writer.lanes, rounding.lanes[0].then({1, side * (0.5 - kMargin) * step}));
    return writer.rescale(moved, {bound(results.min), bound(results.max)}, {2 * step, offset},
                          kHalfTolerance);
  };
  writer.copy_to_scratch();
  writer.emit(half(1, rounding.offset));
  writer.emit(half(-1, 0), kScratch);
  writer.add_scratch();
}

void round_in_one_step(const Rounding& rounding, PassWriter& writer) {
  Rescale rescale = writer.rescale(rounding, rounding.results(), {rounding.step, rounding.offset},
                                   rounding.scaled(kTolerance));
  const bool ties_go_to_even = rescale.passes[0].operation == AluOp::kRequant && rescale.error == 0;
  if (!ties_go_to_even && requantizes_with_ties(rounding, writer.sums))
    return round_ties_to_even(rounding, writer);
  writer.emit(std::move(rescale));
}

void carry_out(Rounding& rounding, PassWriter& writer) {
  if (rounding.function != nullptr) {
    round_function(rounding, writer);
  } else {
    make_scales_positive(rounding, writer);
    rounding.is_linear() ? round_in_one_step(rounding, writer) : round_in_two_steps(rounding, writer);
  }
  writer.hold(rounding.integers());
}

void carry_out(const Lookup& lookup, PassWriter& writer) {
  writer.emit_merging(look_up(writer.extensions, lookup, writer.lanes));
  writer.hold({lookup.type.min(), lookup.type.max() + 1});
}

void carry_out(const Gating& gating, PassWriter& writer) { multiply_by_gate(gating, writer); }

// The low plane is the low byte of the result plus or minus 128. One of the two fits a REQUANT's immediate.
void offset_for_low_plane(PassWriter& writer) {
  writer.plan.result_offset = (writer.plan.passes.back().immediate < 0 ? 1 : -1) * plane_origin(kInt16);
  writer.emit_merging({uniform_pass(AluOp::kAdd, writer.plan.result_offset, writer.lanes)});
}

}  // namespace

int EpiloguePlan::scratch_tiles() const {
  return std::ranges::max(passes | std::views::transform(&Pass::tile));
}

EpiloguePlan plan_epilogue(const Extensions& extensions, const std::vector<Activation>& activations,
                           const Stencil& stencil, const std::vector<Stage>& stages) {
  const Gathering gathering = gather_places(stencil);
  PassWriter writer{.extensions = extensions,
                    .channels = stencil.output.channels,
                    .lanes = stencil.affine.size(),
                    .sums = stencil.sum_range,
                    .sum_error = gathering.error,
                    .reaches = stencil.reaches};
  for (IntegerStep& step : gather_roundings(activations, stencil, stages))
    std::visit([&](auto& it) { carry_out(it, writer); }, step);
  if (is_wide(stencil.output.type) && !extensions.wide_store) offset_for_low_plane(writer);

  Passes& passes = writer.plan.passes;
  passes.front().follows_products = true;
  passes.front().zero_point_multiples = gathering.zero_point_multiples;
  passes.insert(passes.begin(), gathering.passes.begin(), gathering.passes.end());
  if (extensions.fused_requantize) fuse_with_products(stencil, passes);
  return std::move(writer.plan);
}

}  // namespace vtakit::accel
