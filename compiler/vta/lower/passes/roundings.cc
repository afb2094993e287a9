#include "compiler/vta/lower/passes/roundings.h"

#include <cmath>
#include <utility>

#include "compiler/vta/ir/refusal.h"
#include "compiler/vta/lower/places.h"

namespace vtakit::accel {
namespace {

// What REQUANT's immediate can add.
constexpr double kMaxOffset = 1 << 14;

class Gatherer {
 public:
  Gatherer(const std::vector<Activation>& activations, const Stencil& stencil)
      : activations_(activations),
        lanes_(stencil.affine.size()),
        integers_(stencil.sum_range),
        open_{stencil.affine} {}

  std::vector<IntegerStep> run(const std::vector<Stage>& stages) && {
    for (const Stage& stage : stages) std::visit([this](const auto& it) { add(it); }, stage);
    refuse_unless(open_.function == nullptr, "a table with a 16-bit index must be quantised again");
    close_roundings();
    return std::move(steps_);
  }

 private:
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

  void add(const PRelu& prelu) {
    require_room(open_.is_linear() && open_.clamp.is_unbounded(), "a slope for each channel");
    open_.slope = -1;
    open_.channel_slopes = prelu.channels;
  }

  // The ALU multiplies integers, so the value must be on a grid.
  void add(const Gate& gate) {
    refuse_unless(!std::exchange(has_residual_, true), "a layer takes only one other tensor");
    const Affine line = open_.lanes[0];
    const double offset = line.bias / line.scale;
    zero_point_ = 0;
    close_roundings();
    const Range values = Affine{1, offset}(to_range(integers_));
    const double reach = std::max(-values.min, values.max);
    require_room(open_.is_linear() && open_.clamp.is_unbounded() && open_.function == nullptr &&
                     is_uniform(open_.lanes) && is_whole(offset) &&
                     reach <= static_cast<double>(2 * kInt16.count()),
                 "a product with another tensor");

    const Activation& factor = activations_.at(gate.factor.id);
    const bool is_one_pixel = factor.part && factor.part->row == Offset{} && factor.part->column == Offset{};
    const Range factors = representable({1, gate.factor.quantization.zero_point}, factor.type);
    const auto products = static_cast<int64_t>(reach * std::max(-factors.min, factors.max));
    const int dropped = bits_to_drop(products);
    const int64_t kept = (products >> dropped) + 1;
    steps_.emplace_back(
        Gating{gate.factor, factor.type, is_one_pixel, static_cast<int>(std::lround(offset)), dropped, kept});
    integers_ = {-kept, kept + 1};
    open_ = {std::vector(lanes_, Affine{line.scale * gate.factor.quantization.scale * (1 << dropped)})};
  }

  void add(const Residual& residual) {
    refuse_unless(!std::exchange(has_residual_, true), "a layer adds only one other tensor");
    require_room(open_.range.is_unbounded(), "a sum");
    open_.residual = residual.addend;
    open_.residual_type = activations_.at(residual.addend.id).type;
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
    close_roundings();
    open_ = {std::vector(lanes_, Affine{})};
    if (is_wide(lookup.index_type)) {
      open_.function = &lookup;
    } else {
      steps_.emplace_back(lookup);
      integers_ = {lookup.type.min(), lookup.type.max() + 1};
    }
  }

  void merge_into_last_table(const Lookup& lookup) {
    auto* last = std::get_if<Lookup>(&steps_.back());
    refuse_unless(roundings_.empty() && last != nullptr && lookup.index_type == kInt8 && lookup.type == kInt8,
                  "a layer has only one table");
    for (int32_t& entry : last->entries) entry = lookup.entries[entry - kInt8.min()];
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

  // After these steps the sums hold the integers of the last Quantize.
  void close_roundings() {
    for (size_t index = 0; index < roundings_.size(); ++index) {
      Rounding& rounding = roundings_[index];
      rounding.follows_a_rounding = index > 0;
      if (index + 1 == roundings_.size()) {
        rounding.offset += zero_point_;
      } else if (const Rounding& next = roundings_[index + 1]; next.is_plain_sum()) {
        // This rounding clamps anyway, so it can spare the sum a clamp of its own.
        const Affine& line = next.lanes[0];
        const Range useful = Affine{1 / line.scale, -line.bias / line.scale}(next.useful_range());
        rounding.limit_to(to_whole_numbers({useful.min - 1, useful.max + 1}, 1));
      }
      integers_ = rounding.integers();
      steps_.emplace_back(std::move(rounding));
    }
    roundings_.clear();
  }

  const std::vector<Activation>& activations_;
  size_t lanes_;
  Span integers_;  // what the sums hold after `steps_`
  std::vector<IntegerStep> steps_;
  std::vector<Rounding> roundings_;  // since the last Lookup
  Rounding open_;                    // the stages since the last Quantize or Lookup
  int zero_point_ = 0;               // of the last Quantize
  bool has_residual_ = false;
  bool has_table_ = false;
};

}  // namespace

Span to_whole_numbers(Range range, double unit, int zero_point) {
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

Range Rounding::useful_range() const {
  if (!residual) return range;
  const Range added = representable(residual->quantization, residual_type);
  return {range.min - added.max, range.max - added.min};
}

std::vector<IntegerStep> gather_roundings(const std::vector<Activation>& activations, const Stencil& stencil,
                                          const std::vector<Stage>& stages) {
  return Gatherer(activations, stencil).run(stages);
}

void require_room(bool has_room, std::string_view what) {
  refuse_unless(has_room, "{} cannot follow the steps before it unless their result is quantised", what);
}

}  // namespace vtakit::accel
