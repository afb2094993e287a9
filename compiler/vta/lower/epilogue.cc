#include "compiler/vta/lower/epilogue.h"

#include <cmath>

#include "support/error.h"

namespace vtakit::accel {
namespace {

// Errors, in steps of the output. The contract allows 1/32; the rest covers scales that a model stores as
// float32. A fused group spends a share ahead of its last rescaling.
constexpr double kTolerance = 0.029;
constexpr double kInnerTolerance = 0.024;

// Inner results are kept this much finer than the output, where the residual's scale permits.
constexpr double kFineUnitsPerStep = 128;
constexpr double kCoarsestUnitsPerStep = 64;
constexpr int64_t kMaxResidualPasses = 16;

Span to_whole_numbers(Range range, double unit, int zero_point = 0) {
  const auto whole = [&](double real) {
    return static_cast<int64_t>(std::clamp(std::nearbyint(real / unit), -0x1p40, 0x1p40)) + zero_point;
  };
  return {whole(range.min), whole(range.max) + 1};
}

class Planner {
 public:
  Planner(const Extensions& extensions, const Stencil& stencil, const Epilogue& epilogue)
      : extensions_(extensions),
        stencil_(stencil),
        epilogue_(epilogue),
        step_(epilogue.quantization.scale),
        result_range_(epilogue.final_clamp.clamped(representable(epilogue.quantization))),
        clamp_(epilogue.negative_slope == 0 ? epilogue.clamp.clamped({.min = 0}) : epilogue.clamp),
        slope_(epilogue.negative_slope == 0 ? 1 : epilogue.negative_slope) {}

  EpiloguePlan run() && {
    if (slope_ == 1 && !epilogue_.residual) {
      quantize(stencil_.affine, stencil_.sum_range, clamp_.clamped(result_range_), kTolerance);
    } else {
      in_two_stages();
    }
    if (epilogue_.table) look_up();
    return std::move(plan_);
  }

 private:
  size_t lanes() const { return stencil_.affine.size(); }

  // Returns the error, in units.
  double rescale(std::vector<Affine> lanes, Span inputs, Range range, Quantization unit, double tolerance,
                 bool on_scratch = false) {
    for (Affine& lane : lanes) {
      lane = {lane.scale / unit.scale, lane.bias / unit.scale + unit.zero_point};
      require(std::isnormal(lane.scale) && lane.scale > 0 && std::isfinite(lane.bias),
              "a scale or bias is not a usable number");
    }
    const Span results = to_whole_numbers(range, unit.scale, unit.zero_point);
    auto planned = plan_rescale({lanes, inputs, results, unit.zero_point, tolerance}, extensions_.requantize);
    if (!planned) {
      const auto [least, most] = std::ranges::minmax(lanes, {}, &Affine::scale);
      fail("32-bit arithmetic cannot rescale by {:.3g} to {:.3g} within 1/32 of a step", least.scale,
           most.scale);
    }
    for (Pass& pass : planned->passes) {
      pass.on_scratch = on_scratch;
      plan_.passes.push_back(std::move(pass));
    }
    return planned->error;
  }

  void quantize(std::vector<Affine> lanes, Span inputs, Range range, double tolerance) {
    rescale(std::move(lanes), inputs, range, epilogue_.quantization, tolerance);
  }

  // The sums go to a fine unit first, where the two slopes and the residual can be added up, and then to the
  // output's. The residual's scale is a whole number of that unit, so it joins without error.
  void in_two_stages() {
    const int branches = slope_ == 1 ? 1 : 2;
    const Operand residual = epilogue_.residual.value_or(Operand{.quantization = {0, 0}});
    const int64_t multiple = epilogue_.residual ? plan_residual(residual, branches) : 0;
    const double unit = multiple != 0 ? residual.quantization.scale / multiple : step_ / kFineUnitsPerStep;
    const double tolerance = kInnerTolerance * step_ / unit / branches - 0.5;

    // Beyond this range the result saturates, whatever the residual.
    const Range added = representable(residual.quantization);
    const Range useful{result_range_.min - added.max - unit, result_range_.max - added.min + unit};
    Range reached = clamp_.clamped(useful);
    double error = 0;
    if (const double step = epilogue_.rounding_step; step != 0) {
      const Range kept = clamp_.clamped({useful.min - step, useful.max + step});
      rescale(stencil_.affine, stencil_.sum_range, kept, {step}, kTolerance);
      reached = {kept.min - step - step_, kept.max + step + step_};  // So wide that it takes no clamping.
      error = 0.5 + rescale(std::vector(lanes(), Affine{step}), to_whole_numbers(kept, step), reached, {unit},
                            tolerance);
    } else if (branches == 1) {
      error = 0.5 + rescale(stencil_.affine, stencil_.sum_range, reached, {unit}, tolerance);
    } else {
      const double reach = std::max(-useful.min, useful.max);
      reached = {-reach, reach};
      error = 1 + apply_slopes(reach, unit, tolerance);
    }
    for (int64_t pass = 0; multiple != 0 && pass < multiple / plan_.residual->uniform_weight; ++pass) {
      plan_.passes.push_back({.kind = Pass::Kind::kAddResidual});
    }

    const Span inner = to_whole_numbers(reached, unit);
    const Span sums{inner.begin - 128 * std::abs(multiple), inner.end + 128 * std::abs(multiple)};
    const Affine real{unit, -residual.quantization.zero_point * residual.quantization.scale};
    quantize(std::vector(lanes(), real), sums, result_range_, kTolerance - error * unit / step_);
  }

  // Returns the units in one step of the residual. An int8 weight gives up to 127; more take further passes.
  int64_t plan_residual(const Operand& residual, int branches) {
    const double steps = std::abs(residual.quantization.scale) / step_;
    const double passes = std::ceil(steps * kCoarsestUnitsPerStep * branches / 127);
    require(passes >= 1 && passes <= kMaxResidualPasses, "the addend's scale is {:.3g} times the sum's",
            steps);
    const double weight = std::min(std::ceil(steps * kFineUnitsPerStep), 127.0);
    const int64_t channels = stencil_.output.channels;
    plan_.residual = {
        .input = residual.id,
        .input_channels = channels,
        .outputs = {0, channels},
        .uniform_weight = static_cast<int8_t>(std::copysign(weight, residual.quantization.scale))};
    return plan_.residual->uniform_weight * static_cast<int64_t>(passes);
  }

  // leaky(x) = max(x, 0) + slope * min(x, 0), with the second part worked out in a copy of the sums.
  double apply_slopes(double reach, double unit, double tolerance) {
    plan_.passes.push_back(uniform_pass(AluOp::kAdd, 0, lanes()));
    plan_.passes.push_back({.kind = Pass::Kind::kCopyToScratch});
    double error =
        rescale(stencil_.affine, stencil_.sum_range, clamp_.clamped({0, reach}), {unit}, tolerance);
    const double slope = std::abs(slope_);
    error += rescale(stencil_.affine, stencil_.sum_range, clamp_.clamped({-reach / slope, 0}), {unit / slope},
                     tolerance, true);
    if (slope_ < 0) plan_.passes.emplace_back(uniform_pass(AluOp::kMul, -1, lanes())).on_scratch = true;
    plan_.passes.push_back({.kind = Pass::Kind::kAddScratch});
    return error;
  }

  void look_up() {
    require(extensions_.lookup, "it needs a table, and the config lacks the lookup extension");
    plan_.table = epilogue_.table;
    std::ranges::rotate(*plan_.table, plan_.table->begin() + 128);
    plan_.passes.push_back({.operation = AluOp::kLookup});
  }

  Extensions extensions_;
  const Stencil& stencil_;
  const Epilogue& epilogue_;
  double step_;
  Range result_range_;
  Range clamp_;
  double slope_;
  EpiloguePlan plan_;
};

}  // namespace

bool EpiloguePlan::uses_scratch() const { return std::ranges::any_of(passes, &Pass::on_scratch); }

EpiloguePlan plan_epilogue(const Extensions& extensions, const Stencil& stencil, const Epilogue& epilogue) {
  return Planner(extensions, stencil, epilogue).run();
}

}  // namespace vtakit::accel
