// Each rounding that the stages state is carried out. The real arithmetic between two of them is gathered
// into one Rounding, which then becomes passes.
#include "compiler/vta/lower/epilogue.h"

#include <cmath>
#include <ranges>
#include <utility>

#include "compiler/vta/ir/contract.h"
#include "compiler/vta/ir/refusal.h"
#include "compiler/vta/lower/functions.h"
#include "compiler/vta/lower/places.h"

namespace vtakit::accel {
namespace {

// Errors, in steps of an 8-bit rounding. The contract allows 1/32; the rest covers scales that a model stores
// as float32. A slope or a residual spends a share ahead of the last rescaling.
constexpr double kTolerance = 0.029;
constexpr double kInnerTolerance = 0.024;

// Inner results are kept this much finer than the output, where the residual's scale permits.
constexpr double kFineUnitsPerStep = 128;
constexpr double kCoarsestUnitsPerStep = 64;
constexpr double kFineUnitsPerWideStep = 16;
constexpr int64_t kMaxResidualPasses = 16;

// What REQUANT's immediate can add.
constexpr double kMaxOffset = 1 << 14;

Span to_whole_numbers(Range range, double unit, int zero_point = 0) {
  const auto whole = [&](double real) {
    return static_cast<int64_t>(std::clamp(std::nearbyint(real / unit), -0x1p40, 0x1p40)) + zero_point;
  };
  return {whole(range.min), whole(range.max) + 1};
}

Range to_range(Span span) { return {static_cast<double>(span.begin), static_cast<double>(span.end - 1)}; }

bool is_whole(double value) { return std::abs(value - std::round(value)) < 1e-9; }

bool is_uniform(const std::vector<Affine>& maps) {
  return std::ranges::count(maps, maps.front()) == std::ssize(maps);
}

// From one integer to the next, in this order.
struct Rounding {
  std::vector<Affine> lanes;
  Range clamp;
  double slope = 1;
  std::optional<Operand> residual;
  Range range;  // a second clamp
  double step = 0;
  int offset = 0;  // added to the rounded number of steps
  IntType type = kInt8;
  const Lookup* function = nullptr;  // of a 16-bit integer, ahead of all else

  // An error in steps of 8 bits, in this rounding's own.
  double scaled(double tolerance) const { return is_wide(type) ? tolerance * (1 << kPlaneBits) : tolerance; }
  double fine_units_per_step() const { return is_wide(type) ? kFineUnitsPerWideStep : kFineUnitsPerStep; }

  bool is_linear() const { return slope == 1 && !residual; }
  Range results() const { return is_linear() ? clamp.clamped(range) : range; }
  // Clamps the rounded result, which equals clamping ahead of the rounding.
  void limit_to(Span integers) { range = range.clamped(Affine{step, -step * offset}(to_range(integers))); }
};

class Planner {
 public:
  Planner(const Extensions& extensions, const std::vector<Activation>& activations, const Stencil& stencil)
      : extensions_(extensions),
        activations_(activations),
        channels_(stencil.output.channels),
        lanes_(stencil.affine.size()),
        output_type_(stencil.output.type),
        gathering_(gather_places(stencil)),
        sums_(stencil.sum_range),
        sum_error_(gathering_.error),
        open_{stencil.affine} {}

  EpiloguePlan run(const std::vector<Stage>& stages) && {
    for (const Stage& stage : stages) std::visit([this](const auto& it) { add(it); }, stage);
    refuse_unless(open_.function == nullptr, "a table with a 16-bit index must be quantised again");
    emit_roundings();
    if (is_wide(output_type_) && !extensions_.wide_store) offset_for_low_plane();

    plan_.passes.front().follows_products = true;
    plan_.passes.front().zero_point_multiples = gathering_.zero_point_multiples;
    plan_.passes.insert(plan_.passes.begin(), gathering_.passes.begin(), gathering_.passes.end());
    return std::move(plan_);
  }

 private:
  // Gathering.

  static void require_room(bool has_room, std::string_view what) {
    refuse_unless(has_room, "{} cannot follow the steps before it unless their result is quantised", what);
  }

  void add(const Scale& scale) {
    const Affine& first = scale.channels.front();
    const bool uniform = is_uniform(scale.channels);
    // A positive factor commutes with every part. All channels share the clamp, so only a map that they share
    // can move it.
    require_room((uniform && first.scale > 0 && first.bias == 0) ||
                     (open_.is_linear() && (uniform || open_.clamp.is_unbounded())),
                 "a factor or offset");
    for (size_t lane = 0; lane < lanes_; ++lane) {
      open_.lanes[lane] = open_.lanes[lane].then(scale.channels[lane % scale.channels.size()]);
    }
    open_.clamp = first(open_.clamp);
    open_.range = first(open_.range);
    if (open_.residual) open_.residual->quantization.scale *= first.scale;
  }

  void add(const Clamp& clamp) {
    if (open_.residual || open_.slope < 0) {
      open_.range = open_.range.clamped(clamp.range);
      return;
    }
    // Ahead of the slope, which leaves room for a residual.
    const auto undo_slope = [&](double bound) { return bound < 0 ? bound / open_.slope : bound; };
    open_.clamp = open_.clamp.clamped({undo_slope(clamp.range.min), undo_slope(clamp.range.max)});
  }

  void add(const LeakyRelu& leaky) {
    if (leaky.slope == 0) return add(Clamp{{.min = 0}});
    require_room(leaky.slope == 1 || (!open_.residual && open_.slope > 0), "a negative slope");
    open_.slope *= leaky.slope;
  }

  void add(const Residual& residual) {
    refuse_unless(!std::exchange(has_residual_, true), "a layer adds only one other tensor");
    require_room(open_.range.is_unbounded(), "a sum");
    open_.residual = residual.addend;
  }

  // The ALU goes on from the number of steps. The zero point joins it only where the integer itself is
  // needed.
  void add(const Quantize& quantize) {
    open_.step = quantize.quantization.scale;
    open_.type = quantize.type;
    open_.range = open_.range.clamped(representable(quantize.quantization, quantize.type));
    if (!merge_into_last_rounding()) roundings_.push_back(std::move(open_));
    zero_point_ = quantize.quantization.zero_point;
    open_ = {std::vector(lanes_, Affine{1, static_cast<double>(zero_point_)})};
  }

  void add(const Dequantize& dequantize) { add(Scale{{dequantization(dequantize.quantization)}}); }

  void add(const Lookup& lookup) {
    refuse_unless(has_planes(lookup.index_type), "a table cannot be indexed by {}",
                  to_string(lookup.index_type));
    if (std::exchange(has_table_, true)) return merge_into_last_table(lookup);
    emit_roundings();
    open_ = {std::vector(lanes_, Affine{})};
    if (is_wide(lookup.index_type)) {
      open_.function = &lookup;
      return;
    }
    append(look_up(extensions_, lookup, lanes_));
    sums_ = {lookup.type.min(), lookup.type.max() + 1};
  }

  void merge_into_last_table(const Lookup& lookup) {
    Pass& last = plan_.passes.back();
    refuse_unless(roundings_.empty() && last.operation == AluOp::kLookup && lookup.index_type == kInt8 &&
                      lookup.type == kInt8,
                  "a layer has only one table");
    for (int8_t& entry : last.table) entry = static_cast<int8_t>(lookup.entries[entry - kInt8.min()]);
  }

  // Rounding a value that is on the grid already changes nothing, so all that is left is its clamp.
  bool merge_into_last_rounding() {
    if (roundings_.empty() || !open_.is_linear() || !is_uniform(open_.lanes)) return false;
    Rounding& last = roundings_.back();
    const double factor = open_.lanes[0].scale / open_.step;
    const double shift = open_.lanes[0].bias / open_.step;
    if (std::abs(factor - 1) > 1e-12 || !is_whole(shift) || std::abs(last.offset + shift) > kMaxOffset) {
      return false;
    }
    last.offset += static_cast<int>(std::lround(shift));
    if (!is_wide(open_.type)) last.type = open_.type;
    last.limit_to(to_whole_numbers(open_.results(), open_.step));
    return true;
  }

  // Emitting. Afterwards the sums hold the integers of the last Quantize.

  void emit_roundings() {
    for (size_t index = 0; index < roundings_.size(); ++index) {
      Rounding& rounding = roundings_[index];
      if (index + 1 == roundings_.size()) {
        rounding.offset += zero_point_;
      } else if (const Rounding& next = roundings_[index + 1]; is_plain_sum(next)) {
        // This rounding clamps anyway, so it can spare the sum a clamp of its own.
        const Affine& line = next.lanes[0];
        const Range useful = Affine{1 / line.scale, -line.bias / line.scale}(useful_range(next));
        rounding.limit_to(to_whole_numbers({useful.min - 1, useful.max + 1}, 1));
      }
      if (rounding.function != nullptr) {
        round_function(rounding);
      } else {
        make_scales_positive(rounding);
        rounding.is_linear() ? round_in_one_step(rounding) : round_in_two_steps(rounding, index > 0);
      }
      sum_error_ = 0;
      sums_ = to_whole_numbers(rounding.results(), rounding.step, rounding.offset);
    }
    roundings_.clear();
  }

  void append(Passes passes) {
    for (Pass& pass : passes) append_merging(plan_.passes, std::move(pass));
  }

  // The low plane is the low byte of the result plus or minus 128. One of the two fits a REQUANT's immediate.
  void offset_for_low_plane() {
    plan_.result_offset = (plan_.passes.back().immediate < 0 ? 1 : -1) * plane_origin(output_type_);
    append({uniform_pass(AluOp::kAdd, plan_.result_offset, lanes_)});
  }

  static bool is_plain_sum(const Rounding& rounding) {
    return rounding.residual && rounding.slope == 1 && is_uniform(rounding.lanes) &&
           rounding.lanes[0].scale > 0;
  }

  // Beyond this range the result saturates, whatever the residual.
  Range useful_range(const Rounding& rounding) const {
    if (!rounding.residual) return rounding.range;
    const Range added = representable(rounding.residual->quantization, type_of(*rounding.residual));
    return {rounding.range.min - added.max, rounding.range.max - added.min};
  }

  IntType type_of(const Operand& operand) const { return activations_.at(operand.id).type; }

  // The zero points' share of the sums joins the first pass, which must be an ADD or a REQUANT.
  void complete_sums() {
    if (plan_.passes.empty()) plan_.passes.push_back(uniform_pass(AluOp::kAdd, 0, lanes_));
  }

  void make_scales_positive(Rounding& rounding) {
    if (std::ranges::none_of(rounding.lanes, [](const Affine& lane) { return lane.scale <= 0; })) return;
    std::vector<int32_t> signs;
    for (Affine& lane : rounding.lanes) {
      signs.push_back(int{lane.scale > 0} - int{lane.scale < 0});
      lane.scale = lane.scale != 0 ? std::abs(lane.scale) : rounding.step / 512;
    }
    complete_sums();
    plan_.passes.push_back({.operation = AluOp::kMul, .operands = {std::move(signs)}});
    const int64_t reach = std::max(-sums_.begin, sums_.end - 1);
    sums_ = {-reach, reach + 1};
  }

  // The inputs may be `input_error` off already.
  Rescale plan(std::vector<Affine> lanes, Span inputs, double input_error, Range range, Quantization unit,
               double tolerance, IntType type) const {
    for (Affine& lane : lanes) {
      lane = {lane.scale / unit.scale, lane.bias / unit.scale + unit.zero_point};
      refuse_unless(std::isnormal(lane.scale) && lane.scale > 0 && std::isfinite(lane.bias),
                    "a scale or bias is not a usable number");
    }
    const Span results = to_whole_numbers(range, unit.scale, unit.zero_point);
    const auto [least, most] = std::ranges::minmax(lanes, {}, &Affine::scale);
    const double inherited = input_error * most.scale;
    const RescaleGoal goal{std::move(lanes), inputs, results, unit.zero_point, tolerance - inherited};
    auto planned = is_wide(type) ? plan_close_rescale(goal, extensions_.requantize)
                                 : plan_rescale(goal, extensions_.requantize);
    refuse_unless(planned.has_value(), "32-bit arithmetic cannot rescale by {:.3g} to {:.3g} within {}",
                  least.scale, most.scale, is_wide(type) ? "8 steps of 16 bits" : "1/32 of a step");
    planned->error += inherited;
    return std::move(*planned);
  }

  Rescale plan_from_sums(const Rounding& rounding, Range range, Quantization unit, double tolerance) const {
    return plan(rounding.lanes, sums_, sum_error_, range, unit, tolerance, rounding.type);
  }

  // Returns the error, in units.
  double emit(Rescale rescale, WorkTile tile = kSums) {
    for (Pass& pass : rescale.passes) {
      pass.tile = tile;
      plan_.passes.push_back(std::move(pass));
    }
    return rescale.error;
  }

  void copy_to_scratch() {
    complete_sums();
    plan_.passes.push_back(copy_pass(kScratch, kSums));
  }

  void add_scratch() { plan_.passes.push_back(combine_pass(AluOp::kAdd, kSums, kScratch)); }

  void round_function(const Rounding& rounding) {
    require_room(rounding.is_linear() && is_uniform(rounding.lanes), "what differs between elements");
    const Lookup& lookup = *rounding.function;
    const Affine to_steps = rounding.lanes[0].then({1 / rounding.step, static_cast<double>(rounding.offset)});
    Curve curve{.inputs = sums_,
                .results = to_range(to_whole_numbers(rounding.results(), rounding.step, rounding.offset))};
    for (int64_t x = sums_.begin; x < sums_.end; ++x)
      curve.values.push_back(to_steps(lookup.entries[x - lookup.index_type.min()]));
    append(approximate(extensions_, curve, rounding.type, lanes_));
  }

  void round_in_one_step(const Rounding& rounding) {
    Rescale rescale = plan_from_sums(rounding, rounding.results(), {rounding.step, rounding.offset},
                                     rounding.scaled(kTolerance));
    const bool ties_go_to_even = rescale.passes[0].operation == AluOp::kRequant && rescale.error == 0;
    if (!ties_go_to_even && requantizes_with_ties(rounding)) return round_ties_to_even(rounding);
    emit(std::move(rescale));
  }

  // Where one grid is a multiple of another, up to half of all values are ties.
  bool requantizes_with_ties(const Rounding& rounding) const {
    if (is_wide(rounding.type) || sums_.size() > 2 * kInt8.count() || !is_uniform(rounding.lanes))
      return false;
    const Range results = rounding.results();
    for (int64_t sum = sums_.begin; sum < sums_.end; ++sum) {
      const double value = rounding.lanes[0](static_cast<double>(sum));
      if (value > results.min && value < results.max && is_whole(value / rounding.step - 0.5)) return true;
    }
    return false;
  }

  // y = ceil(y / 2) + floor(y / 2). The first half steps up where y becomes odd, which is to be just after a
  // tie, and the second where y becomes even, just before one.
  void round_ties_to_even(const Rounding& rounding) {
    constexpr double kMargin = 0.014;  // in steps; with twice a half's tolerance, it stays within kTolerance
    constexpr double kHalfTolerance = 0.005;
    const double step = rounding.step;
    const Range results = to_range(to_whole_numbers(rounding.results(), step));
    const auto half = [&](double side, int offset) {
      const auto bound = [&](double y) { return 2 * step * std::round(y / 2 + side / 4); };
      const Affine line = rounding.lanes[0].then({1, side * (0.5 - kMargin) * step});
      return plan(std::vector(lanes_, line), sums_, sum_error_, {bound(results.min), bound(results.max)},
                  {2 * step, offset}, kHalfTolerance, rounding.type);
    };
    copy_to_scratch();
    emit(half(1, rounding.offset));
    emit(half(-1, 0), kScratch);
    add_scratch();
  }

  // The sums go to a fine unit first, where the two slopes and the residual can be added up, and then to the
  // output's. The residual's scale is a whole number of that unit, so it joins without error.
  void round_in_two_steps(const Rounding& rounding, bool follows_a_rounding) {
    const double step = rounding.step;
    const int branches = rounding.slope == 1 ? 1 : 2;
    const Quantization addend = rounding.residual ? rounding.residual->quantization : Quantization{0, 0};
    const int64_t multiple = rounding.residual ? plan_residual(rounding, branches) : 0;
    const double unit = multiple != 0 ? addend.scale / multiple : step / rounding.fine_units_per_step();
    const double tolerance = rounding.scaled(kInnerTolerance) * step / unit / branches - 0.5;

    Range reached = useful_range(rounding);
    reached = {reached.min - unit, reached.max + unit};
    double error = 0.5 * branches;
    if (branches == 2) {
      const double reach = std::max(-reached.min, reached.max);
      reached = {-reach, reach};
      error += apply_slopes(rounding, reach, unit, tolerance);
    } else {
      if (follows_a_rounding && is_plain_sum(rounding)) {
        // So wide that it takes no clamping.
        reached = rounding.lanes[0](to_range({sums_.begin - 1, sums_.end + 1}));
        reached = {reached.min - step, reached.max + step};
      }
      reached = rounding.clamp.clamped(reached);
      error += emit(plan_from_sums(rounding, reached, {unit}, tolerance));
    }

    // The array gives the residual's distance from its plane origin.
    Span inner = to_whole_numbers(reached, unit);
    double bias = 0;
    if (rounding.residual) {
      add_residual(multiple);
      const IntType type = type_of(*rounding.residual);
      const int64_t added = (plane_origin(type) - type.min()) * std::abs(multiple);
      inner = {inner.begin - added, inner.end + added};
      bias = dequantization(addend)(plane_origin(type));
    }
    emit(plan(std::vector(lanes_, Affine{unit, bias}), inner, 0, rounding.range, {step, rounding.offset},
              rounding.scaled(kTolerance) - error * unit / step, rounding.type));
  }

  // Returns the units in one step of the residual. One weight gives up to 127. Between 8-bit tensors more
  // take further passes, and otherwise a multiplication.
  int64_t plan_residual(const Rounding& rounding, int branches) {
    constexpr auto kLargestWeight = static_cast<double>(kInt8.max());
    const Operand& residual = *rounding.residual;
    const IntType type = type_of(residual);
    const double steps = std::abs(residual.quantization.scale) / rounding.step;
    const double wanted = std::ceil(steps * rounding.fine_units_per_step());
    const auto refuse_unless_within = [&](double count, double limit) {
      refuse_unless(count >= 1 && count <= limit, "the addend's scale is {:.3g} times the sum's", steps);
    };

    double weight = std::min(wanted, kLargestWeight);
    double times = 1;
    if (!is_wide(type) && !is_wide(rounding.type)) {
      times = std::ceil(steps * kCoarsestUnitsPerStep * branches / kLargestWeight);
      refuse_unless_within(times, kMaxResidualPasses);
    } else {
      const int64_t most = kSumLimit / type.count();
      refuse_unless_within(wanted, static_cast<double>(most));
      times = std::ceil(wanted / kLargestWeight);
      weight = std::ceil(wanted / times);
    }
    plan_.residual = {
        .input = residual.id,
        .input_channels = channels_,
        .input_type = type,
        .zero_point = plane_origin(type),
        .outputs = {0, channels_},
        .uniform_weight = static_cast<int8_t>(std::copysign(weight, residual.quantization.scale))};
    return plan_.residual->uniform_weight * static_cast<int64_t>(times);
  }

  void add_residual(int64_t multiple) {
    const Term& term = *plan_.residual;
    const int64_t times = multiple / term.uniform_weight;
    if (term.planes() == 1 && times <= kMaxResidualPasses && (times <= 4 || !is_wide(output_type_))) {
      plan_.passes.insert(plan_.passes.end(), times, Pass{.kind = Pass::Kind::kAddResidual});
      return;
    }
    for (int plane = term.planes() - 1; plane >= 0; --plane) {
      plan_.passes.push_back({.kind = Pass::Kind::kAddResidual,
                              .tile = kScratch,
                              .place = plane,
                              .starts_tile = plane == term.planes() - 1});
      if (plane > 0) plan_.passes.push_back(uniform_pass(AluOp::kShr, -kPlaneBits, lanes_, kScratch));
    }
    if (times > 1)
      plan_.passes.push_back(uniform_pass(AluOp::kMul, static_cast<int32_t>(times), lanes_, kScratch));
    add_scratch();
  }

  // leaky(x) = max(x, 0) + slope * min(x, 0), with the second part worked out in a copy of the sums.
  double apply_slopes(const Rounding& rounding, double reach, double unit, double tolerance) {
    const double slope = std::abs(rounding.slope);
    const auto side = [&](Range range, double side_unit) {
      return plan_from_sums(rounding, rounding.clamp.clamped(range), {side_unit}, tolerance);
    };
    copy_to_scratch();
    double error = emit(side({0, reach}, unit));
    error += emit(side({-reach / slope, 0}, unit / slope), kScratch);
    if (rounding.slope < 0) plan_.passes.push_back(uniform_pass(AluOp::kMul, -1, lanes_, kScratch));
    add_scratch();
    return error;
  }

  Extensions extensions_;
  const std::vector<Activation>& activations_;
  int64_t channels_;
  size_t lanes_;
  IntType output_type_;
  Gathering gathering_;
  Span sums_;                        // what ACC may hold after the passes so far
  double sum_error_;                 // and how far off that may be
  std::vector<Rounding> roundings_;  // gathered, and not yet emitted
  Rounding open_;                    // the stages since the last Quantize or Lookup
  int zero_point_ = 0;               // of the last Quantize
  bool has_residual_ = false;
  bool has_table_ = false;
  EpiloguePlan plan_;
};

}  // namespace

int EpiloguePlan::scratch_tiles() const {
  return std::ranges::max(passes | std::views::transform(&Pass::tile));
}

EpiloguePlan plan_epilogue(const Extensions& extensions, const std::vector<Activation>& activations,
                           const Stencil& stencil, const std::vector<Stage>& stages) {
  return Planner(extensions, activations, stencil).run(stages);
}

}  // namespace vtakit::accel
