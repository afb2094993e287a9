// Resize, which interpolates one axis at a time.
#include <algorithm>
#include <cmath>

#include "compiler/ops/definitions/filters.h"
#include "compiler/ops/definitions/reduction.h"

namespace vtakit::ops {
namespace {

constexpr int64_t kMaxUnrolledTaps = 4;

struct Axis {
  int64_t number;
  Expr input_size;
  Expr output_size;
  // All these are float64.
  Expr scale;
  Expr exact_size;  // Of the output, before it is rounded.
  Expr crop_start = 0.0;
  Expr crop_end = 1.0;
};

void size_by_scales(Definition& op, std::vector<Axis>& axes) {
  const Exprs scales = op.list(2, kFloats);
  require(scales.size() == axes.size(), "it has {} scales for {} axes", scales.size(), axes.size());
  for (size_t k = 0; k < axes.size(); ++k) {
    op.expect(scales[k] > 0, "a scale is {}, and must be positive", scales[k]);
    axes[k].scale = real(scales[k]);
    // In single precision, where 10 * 0.7 is 7.
    axes[k].exact_size = real(cast(DType::kFloat32, axes[k].input_size) * scales[k]);
    axes[k].output_size = cast(kIndex, axes[k].exact_size);
  }
}

void size_by_sizes(Definition& op, std::vector<Axis>& axes) {
  const Exprs sizes = op.integers(3);
  require(sizes.size() == axes.size(), "it has {} sizes for {} axes", sizes.size(), axes.size());
  const std::string policy =
      choice(op.attributes(), "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  Expr common;
  for (size_t k = 0; k < axes.size(); ++k) {
    axes[k].output_size = sizes[k];
    axes[k].exact_size = real(sizes[k]);
    axes[k].scale = select(sizes[k] == axes[k].input_size, 1.0, real(sizes[k]) / real(axes[k].input_size));
    common = k == 0                   ? axes[k].scale
             : policy == "not_larger" ? min(common, axes[k].scale)
                                      : max(common, axes[k].scale);
  }
  if (policy == "stretch") return;
  for (Axis& axis : axes) {
    axis.scale = common;
    axis.exact_size = common * real(axis.input_size);
    axis.output_size = cast(kIndex, axis.exact_size + 0.5);
  }
}

class Resize {
 public:
  explicit Resize(Definition& op)
      : op_(op),
        b_(op.builder()),
        x_(op.input(0, kNumbers, at_least(1))),
        mode_(choice(op.attributes(), "mode", {"nearest", "linear", "cubic", "bilinear"})),
        coordinates_(choice(op.attributes(), "coordinate_transformation_mode",
                            {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                             "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
        rounding_(choice(op.attributes(), "nearest_mode",
                         {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})) {
    for (const int64_t axis : axes_in(x_.rank(), op.attributes().ints("axes", axes_from(0, x_.rank())))) {
      axes_.push_back({axis, x_.dim(axis)});
    }
    require(op.has(2) != op.has(3), "it needs either scales or sizes");
    op.has(2) ? size_by_scales(op, axes_) : size_by_sizes(op, axes_);
    if (crops()) read_region();
    std::erase_if(axes_, [&](const Axis& axis) { return is_untouched(axis); });
  }

  void define() {
    Exprs dims = x_.dims();
    for (const Axis& axis : axes_) {
      op_.expect(axis.input_size > 0 || axis.output_size == 0, "axis {} is empty", axis.number);
      dims[axis.number] = axis.output_size;
    }
    const Buffer y = op_.output(x_.dtype(), dims);
    if (!op_.wants_kernel()) return;
    for (Axis& axis : axes_) axis.output_size = y.dim(axis.number);
    const Formula value = mode_ == "nearest" ? nearest() : interpolated();
    const Expr outside = constant_like(x_, op_.attributes().real("extrapolation_value", 0));
    b_.define(y, [&](Index i) { return crops() ? select(in_region(i), value(i), outside) : value(i); });
  }

 private:
  bool crops() const { return coordinates_ == "tf_crop_and_resize"; }

  static bool is_untouched(const Axis& axis) {
    return (axis.scale == 1 && axis.crop_start == 0 && axis.crop_end == 1).is(1);
  }

  void read_region() {
    const Exprs region = op_.list(1, kFloats);
    require(region.size() == 2 * axes_.size(), "its region has {} values for {} axes", region.size(),
            axes_.size());
    for (size_t k = 0; k < axes_.size(); ++k) {
      axes_[k].crop_start = real(region[k]);
      axes_[k].crop_end = real(region[axes_.size() + k]);
    }
  }

  // Where in the input an output element lies.
  Expr source_position(const Axis& axis, const Expr& index) const {
    const Expr i = real(index);
    const Expr last = real(axis.input_size - 1);
    const Expr size = op_.attributes().flag("unrounded_size") ? axis.exact_size : real(axis.output_size);
    const Expr is_single = size <= 1;
    Expr centred = (i + 0.5) / axis.scale - 0.5;
    if (coordinates_ == "half_pixel") return centred;
    if (coordinates_ == "asymmetric") return i / axis.scale;
    if (coordinates_ == "tf_half_pixel_for_nn") return (i + 0.5) / axis.scale;
    if (coordinates_ == "pytorch_half_pixel") return select(axis.output_size > 1, centred, 0);
    if (coordinates_ == "align_corners") return select(is_single, 0, i * last / (size - 1));
    if (coordinates_ == "half_pixel_symmetric") {
      return centred + real(axis.input_size) / 2 * (1 - real(axis.output_size) / axis.exact_size);
    }
    const Expr width = (axis.crop_end - axis.crop_start) * last;
    return axis.crop_start * last + select(is_single, width / 2, i * width / (size - 1));
  }

  Expr in_region(Index i) const {
    Expr within = true;
    for (const Axis& axis : axes_) {
      const Expr position = source_position(axis, i[axis.number]);
      within = within && position >= 0 && position <= real(axis.input_size - 1);
    }
    return within;
  }

  // Whether the nearest element of output i is simply input i / scale.
  bool repeats_elements(const Axis& axis) const {
    const bool centred = coordinates_.ends_with("half_pixel") && rounding_.starts_with("round");
    const bool floored = coordinates_ == "asymmetric" && rounding_ == "floor";
    return (centred || floored) && (axis.scale == floor(axis.scale) && axis.scale >= 1).is(1);
  }

  Expr nearest_position(const Axis& axis, const Expr& index) const {
    const Expr position = source_position(axis, index);
    const Expr rounded = rounding_ == "floor"               ? floor(position)
                         : rounding_ == "ceil"              ? ceil(position)
                         : rounding_ == "round_prefer_ceil" ? floor(position + 0.5)
                                                            : ceil(position - 0.5);
    return clamp(cast(kIndex, rounded), 0, axis.input_size - 1);
  }

  Formula nearest() const {
    std::vector<Buffer> tables;
    for (const Axis& axis : axes_) {
      const Formula position = [&](Index i) { return nearest_position(axis, i[0]); };
      tables.push_back(repeats_elements(axis) ? Buffer()
                                              : b_.compute("nearest", {axis.output_size}, position));
    }
    return [this, tables](Index i) {
      Exprs source = i;
      for (size_t k = 0; k < axes_.size(); ++k) {
        Expr& position = source[axes_[k].number];
        position = tables[k].defined() ? tables[k](position) : position / cast(kIndex, axes_[k].scale);
      }
      return x_(source);
    };
  }

  Formula interpolated() const {
    Formula value = x_;
    Exprs dims = x_.dims();
    // Last axis first: its scattered reads then run over the smaller tensor.
    for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) {
      if (axis != axes_.rbegin()) value = b_.compute("resized", dims, value);
      value = interpolated_along(*axis, value);
      dims[axis->number] = axis->output_size;
    }
    if (is_float(x_.dtype())) return value;
    return [value, type = x_.dtype()](Index i) {
      return clamp(round(real(value(i))), real(kernel::lowest(type)), real(kernel::highest(type)));
    };
  }

  // Against aliasing, the filter widens as the axis shrinks.
  double filter_scale(const Axis& axis) const {
    if (!op_.attributes().flag("antialias")) return 1;
    require(axis.scale.is_constant(), "'antialias' needs scales that are known at compile time");
    return std::clamp(axis.scale->real, 1.0 / kMaxTensorElements, 1.0);
  }

  Formula interpolated_along(const Axis& axis, const Formula& input) const {
    const double narrowing = filter_scale(axis);
    const auto radius = static_cast<int64_t>(std::ceil((mode_ == "cubic" ? 2 : 1) / narrowing));
    const Exprs table{axis.output_size, 2 * radius};
    const auto neighbour = [&](Index i) {
      return floor(source_position(axis, i[0])) + real(i[1] + 1 - radius);
    };
    const Buffer raw = b_.compute("raw_weights", table, [&](Index i) {
      const Expr offset = (neighbour(i) - source_position(axis, i[0])) * narrowing;
      const Expr weight = mode_ == "cubic"
                              ? cubic_filter(offset, op_.attributes().real("cubic_coeff_a", -0.75))
                              : linear_filter(offset);
      const Expr outside = neighbour(i) < 0 || neighbour(i) >= real(axis.input_size);
      return select(op_.attributes().flag("exclude_outside") && outside, 0, weight);
    });
    const Reduction taps(b_, table, {1});
    const Formula total = taps.stage("total", [&](Index at) { return taps.sum(at, raw); });
    const DType precision = x_.dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
    const Buffer weights =
        b_.compute("weights", table, [&](Index i) { return cast(precision, raw(i) / total(i)); });
    const Buffer sources = b_.compute(
        "sources", table, [&](Index i) { return clamp(cast(kIndex, neighbour(i)), 0, axis.input_size - 1); });

    return [this, input, weights, sources, count = 2 * radius, number = axis.number](Index i) {
      const Formula term = [&](Index tap) {
        return weights(i[number], tap[0]) * input(with(i, number, sources(i[number], tap[0])));
      };
      if (count > kMaxUnrolledTaps) return b_.sum({count}, term);
      Expr sum = term({0});
      for (int64_t tap = 1; tap < count; ++tap) sum = sum + term({tap});
      return sum;
    };
  }

  Definition& op_;
  KernelBuilder& b_;
  Buffer x_;
  std::string mode_;
  std::string coordinates_;
  std::string rounding_;
  std::vector<Axis> axes_;  // Those that change.
};

}  // namespace

Operators resize_operators() {
  return {{"Resize", 4,
           "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
           "keep_aspect_ratio_policy mode nearest_mode unrounded_size",
           [](Definition& op) { Resize(op).define(); }, inputs_from(1)}};
}

}  // namespace vtakit::ops
