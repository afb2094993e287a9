// Operators that read an image at positions that another tensor gives.
#include "compiler/ops/definitions/filters.h"
#include "compiler/ops/definitions/sliding_window.h"

namespace vtakit::ops {
namespace {

enum class Interpolation : uint8_t { kNearest = 1, kLinear = 2, kCubic = 4 };  // By its taps on each axis.

// Merges the weighted neighbours of a point. `read` takes their integer positions, which may lie anywhere.
Expr interpolate(Interpolation kind, const Exprs& point, const Formula& read,
                 Expr (*merge)(const Expr&, const Expr&) = kernel::operator+) {
  const auto taps = static_cast<int64_t>(kind);
  const Exprs neighbourhood(point.size(), taps);
  Expr result;
  for (int64_t k = 0; k < product(neighbourhood).as_int(); ++k) {
    const Exprs tap = unravel(Expr(k), neighbourhood);
    Exprs position;
    Expr weight = 1;
    for (size_t axis = 0; axis < point.size(); ++axis) {
      const Expr near = kind == Interpolation::kNearest ? round(point[axis])
                                                        : floor(point[axis]) + (tap[axis] + 1 - taps / 2);
      if (kind == Interpolation::kLinear) weight = weight * linear_filter(near - point[axis]);
      if (kind == Interpolation::kCubic) weight = weight * cubic_filter(near - point[axis], -0.75);
      position.push_back(cast(kIndex, near));
    }
    result = k == 0 ? weight * read(position) : merge(result, weight * read(position));
  }
  return result;
}

// Reads one channel of one sample, as zero outside the image.
Formula zero_padded(const Buffer& x, const Expr& sample, const Expr& channel) {
  return [=](Index at) { return select(inside(at, tail(x.dims(), 2)), x(joined({sample, channel}, at)), 0); };
}

// Folds `position` into the range from `low` to `high`, as a mirror at each end would.
Expr reflected(const Expr& position, const Expr& low, const Expr& high) {
  const Expr span = high - low;
  return select(span > 0, high - abs(abs(position - low) % (2 * span) - span), low);
}

void grid_sample(Definition& op) {
  const Buffer x = op.input(0, kNumbers, {3, 5});
  const Buffer grid = op.input(1, kFloats, x.rank());
  const int64_t axes = x.rank() - 2;
  op.expect_dims(grid, with(with(grid.dims(), 0, x.dim(0)), axes + 1, axes));
  op.expect(product(tail(x.dims(), 2)) > 0, "its image is empty");
  const std::string mode =
      choice(op.attributes(), "mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
  const Interpolation kind = mode == "nearest"         ? Interpolation::kNearest
                             : mode.ends_with("cubic") ? Interpolation::kCubic
                                                       : Interpolation::kLinear;
  const std::string padding = choice(op.attributes(), "padding_mode", {"zeros", "border", "reflection"});
  const bool corners = op.attributes().flag("align_corners");
  const auto size_of_axis = [&](int64_t axis) {
    return cast(constant_like(grid, 0).dtype(), x.dim(axis + 2));
  };
  const auto brought_in = [&](int64_t axis, const Expr& position) {
    const double margin = corners ? 0 : 0.5;
    const Expr last = size_of_axis(axis) - 1;
    return clamp(padding == "reflection" ? reflected(position, -margin, last + margin) : position, 0, last);
  };
  const Buffer y = op.output(x.dtype(), joined(head(x.dims(), 2), tail(head(grid.dims(), axes + 1), 1)));
  if (!op.wants_kernel()) return;

  const Buffer points = op.builder().compute("points", grid.dims(), [&](Index i) {
    Expr point;
    for (int64_t axis = 0; axis < axes; ++axis) {
      const Expr unit = grid(with(i, axes + 1, axes - 1 - axis)) + 1;
      Expr own = corners ? unit / 2 * (size_of_axis(axis) - 1) : (unit * size_of_axis(axis) - 1) / 2;
      if (padding != "zeros" && kind != Interpolation::kCubic) own = brought_in(axis, own);
      point = axis == 0 ? own : select(i.back() == axis, own, point);
    }
    return point;
  });
  op.builder().define(y, [&](Index i) {
    Exprs point;
    for (int64_t axis = 0; axis < axes; ++axis) point.push_back(points(joined({i[0]}, tail(i, 2), {axis})));
    return interpolate(kind, point, [&](Exprs at) {
      for (int64_t axis = 0; axis < axes && padding != "zeros"; ++axis) {
        at[axis] = cast(kIndex, brought_in(axis, cast(points.dtype(), at[axis])));
      }
      return zero_padded(x, i[0], i[1])(at);
    });
  });
}

void affine_grid(Definition& op) {
  const Buffer theta = op.input(0, kFloats, 3);
  const Exprs image = op.integers(1);
  require(image.size() == 4 || image.size() == 5, "its size has {} values, and must have 4 or 5",
          image.size());
  const int64_t axes = std::ssize(image) - 2;
  op.expect_dims(theta, {image[0], axes, axes + 1});
  const DType real = constant_like(theta, 0).dtype();
  op.result(theta.dtype(), joined({theta.dim(0)}, tail(image, 2), {axes}), [&](Index i) {
    Expr value = theta(i[0], i.back(), axes);
    for (int64_t axis = 0; axis < axes; ++axis) {
      const Expr at = cast(real, i[axis + 1]);
      const Expr size = cast(real, image[axis + 2]);
      const Expr unit =
          op.attributes().flag("align_corners") ? 2 * at / max(size - 1, 1) : (2 * at + 1) / size;
      value = value + theta(i[0], i.back(), axes - 1 - axis) * (unit - 1);
    }
    return value;
  });
}

// One axis of one region of RoiAlign.
struct Bins {
  Expr start;
  Expr size;
  Expr samples;  // In each.
};

Bins bins_along(Definition& op, const Expr& region, int64_t axis, const Expr& count) {
  const Attributes& attributes = op.attributes();
  const bool centred = choice(attributes, "coordinate_transformation_mode",
                              {"half_pixel", "output_half_pixel"}) == "half_pixel";
  const auto edge = [&](int64_t k) {
    return op.input(1)(region, k) * attributes.real("spatial_scale", 1) - (centred ? 0.5 : 0.0);
  };
  const Expr start = edge(1 - axis);
  const Expr size = (centred ? edge(3 - axis) - start : max(edge(3 - axis) - start, 1)) / count;
  const int64_t asked = attributes.integer("sampling_ratio", 0);
  constexpr int64_t kMaxSamples = 1 << 12;
  const Expr samples = asked > 0 ? asked : max(cast(kIndex, ceil(size)), 0);
  op.expect(samples <= kMaxSamples, "a bin has more than {} samples along an axis", kMaxSamples);
  KernelBuilder& b = op.builder();
  return {b.let(start), b.let(size), b.let(samples)};
}

void roi_align(Definition& op) {
  const Buffer x = op.input(0, kFloats, 4);
  const Buffer regions = op.input_like(1, x, 2);
  const Buffer samples = op.input(2, kIntegers, 1);
  op.expect_dims(regions, {samples.dim(0), 4});
  const Exprs bins{op.attributes().integer("output_height", 1), op.attributes().integer("output_width", 1)};
  const bool takes_max = choice(op.attributes(), "mode", {"avg", "max"}) == "max";
  const Buffer y = op.output(x.dtype(), joined({regions.dim(0), x.dim(1)}, bins));
  if (!op.wants_kernel()) return;
  KernelBuilder& b = op.builder();
  b.for_each(y.dims(), [&](Index at) {
    const Expr& region = at[0];
    const Exprs i = tail(at, 1);
    const Expr sample = b.let(cast(kIndex, samples(region)));
    op.expect(inside({sample}, {x.dim(0)}), "batch index {} is out of range for {} samples", sample,
              x.dim(0));
    const Bins along[] = {bins_along(op, region, 0, bins[0]), bins_along(op, region, 1, bins[1])};
    const Exprs grid{along[0].samples, along[1].samples};
    const Buffer pooled = b.scalar("pooled", constant_like(x, 0));
    b.for_range(0, product(grid), [&](const Expr& k) {
      Exprs point;
      Expr near_image = true;
      for (int axis = 0; axis < 2; ++axis) {
        const Expr within = (cast(pooled.dtype(), unravel(k, grid)[axis]) + 0.5) / grid[axis];
        const Expr position = b.let(along[axis].start + (within + i[axis + 1]) * along[axis].size);
        near_image = near_image && position >= -1 && position <= x.dim(axis + 2);
        point.push_back(b.let(clamp(position, 0, x.dim(axis + 2) - 1)));
      }
      const Formula pixel = zero_padded(x, sample, i[0]);
      const Expr value =
          b.let(select(near_image,
                       takes_max ? interpolate(Interpolation::kLinear, point, pixel, kernel::max)
                                 : interpolate(Interpolation::kLinear, point, pixel),
                       0));
      b.assign(pooled, takes_max ? select(k == 0, value, max(pooled(), value)) : pooled() + value);
    });
    b.store(y, at, takes_max ? pooled() : pooled() / max(product(grid), 1));
  });
}

void max_roi_pool(Definition& op) {
  const Buffer x = op.input(0, kFloats, 4);
  const Buffer regions = op.input_like(1, x, 2);
  op.expect_dims(regions, {regions.dim(0), 5});
  const Exprs bins = kernel::to_exprs(op.attributes().ints("pooled_shape"));
  require(bins.size() == 2, "'pooled_shape' has {} values, and must have 2", bins.size());
  op.result(x.dtype(), joined({regions.dim(0), x.dim(1)}, bins), [&](Index i) {
    const Expr sample = cast(kIndex, regions(i[0], 0));
    op.expect(inside({sample}, {x.dim(0)}), "batch index {} is out of range for {} samples", sample,
              x.dim(0));
    const auto edge = [&](int64_t k) {
      return floor(regions(i[0], k) * op.attributes().real("spatial_scale", 1) + 0.5);
    };
    Exprs first;
    Exprs extent;
    for (int64_t axis = 0; axis < 2; ++axis) {
      const Expr size = max(edge(4 - axis) - edge(2 - axis) + 1, 1) / bins[axis];
      const auto pixel = [&](const Expr& offset) {
        return clamp(cast(kIndex, edge(2 - axis) + offset), 0, x.dim(axis + 2));
      };
      first.push_back(pixel(floor(size * i[axis + 2])));
      extent.push_back(max(pixel(ceil(size * (i[axis + 2] + 1))) - first[axis], 0));
    }
    const Expr peak =
        op.builder().max(extent, [&](Index r) { return x(sample, i[1], first[0] + r[0], first[1] + r[1]); });
    return select(product(extent) > 0, peak, 0);
  });
}

// The samples are gathered first, so that the convolution itself is a plain product.
void deform_conv(Definition& op) {
  const Buffer x = op.input(0, kFloats, {3, 5});
  const Buffer w = op.input_like(1, x, x.rank());
  const SlidingWindow sliding(op, window_of(op.graph(), op.node()), tail(x.dims(), 2));
  const Expr groups = op.checked_size(op.attributes().integer("group", 1), "'group'");
  const Expr offset_groups = op.checked_size(op.attributes().integer("offset_group", 1), "'offset_group'");
  op.expect(min(groups, offset_groups) > 0 && x.dim(1) == w.dim(1) * groups && w.dim(0) % groups == 0 &&
                x.dim(1) % offset_groups == 0,
            "weights of shape {} and its groups do not fit an input of shape {}", w.dims(), x.dims());
  const int64_t axes = x.rank() - 2;
  const Expr taps = product(sliding.taps());
  const auto map_of = [&](const Expr& channels) {
    return joined({x.dim(0), channels}, sliding.output_sizes());
  };
  const Buffer offsets = op.input_like(2, x);
  op.expect_dims(offsets, map_of(offset_groups * taps * axes));
  const Buffer bias = op.optional_input(3, x, {w.dim(0)});
  const Buffer mask = op.optional_input(4, x, map_of(offset_groups * taps));
  op.count_multiply_adds(joined(map_of(w.dim(0)), tail(w.dims(), 1)));
  const Buffer y = op.output(x.dtype(), map_of(w.dim(0)));
  if (!op.wants_kernel()) return;

  KernelBuilder& b = op.builder();
  const Buffer samples = b.compute("samples", inserted(map_of(x.dim(1)), 2, taps), [&](Index i) {
    const Expr slot = i[1] / (x.dim(1) / offset_groups) * taps + i[2];
    const auto at = [&](const Expr& channel) { return joined({i[0], channel}, tail(i, 3)); };
    Exprs point = sliding.input_position(tail(i, 3), unravel(i[2], sliding.taps()));
    for (int64_t axis = 0; axis < axes; ++axis) point[axis] = offsets(at(slot * axes + axis)) + point[axis];
    const Expr value = interpolate(Interpolation::kLinear, point, zero_padded(x, i[0], i[1]));
    return mask.defined() ? value * mask(at(slot)) : value;
  });
  b.define(y, [&](Index i) {
    const Expr dot = b.sum(tail(w.dims(), 1), [&](Index r) {
      const Expr channel = i[1] / (w.dim(0) / groups) * w.dim(1) + r[0];
      return samples(joined({i[0], channel, ravel(tail(r, 1), sliding.taps())}, tail(i, 2))) *
             w(joined({i[1]}, r));
    });
    return bias.defined() ? dot + bias(i[1]) : dot;
  });
}

}  // namespace

Operators sampling_operators() {
  return {
      {"AffineGrid", 2, "align_corners", affine_grid, only_input(1)},
      {"DeformConv", 5, "dilations group kernel_shape offset_group pads strides", deform_conv},
      {"GridSample", 2, "align_corners mode padding_mode", grid_sample},
      {"MaxRoiPool", 2, "pooled_shape spatial_scale", max_roi_pool},
      {"RoiAlign", 3,
       "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale",
       roi_align},
  };
}

}  // namespace vtakit::ops
