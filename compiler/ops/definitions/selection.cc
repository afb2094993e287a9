// Operators that choose elements by their values. But for TopK, the data decides their outputs' sizes.
#include "compiler/ops/definitions/searches.h"

namespace vtakit::ops {
namespace {

// NaN sorts above every number.
Expr sorts_below(const Expr& a, const Expr& b) {
  return is_float(a.dtype()) ? a < b || (!is_nan(a) && is_nan(b)) : a < b;
}

void top_k(Definition& op) {
  const Buffer x = op.input(0, kNumbers, at_least(1));
  const int64_t axis = axis_in(x.rank(), op.attributes().integer("axis", -1));
  const Expr asked = op.integer(1);
  op.expect(asked >= 0 && asked <= x.dim(axis), "k is {}, and its axis has {} elements", asked, x.dim(axis));
  const Buffer values = op.output(x.dtype(), with(x.dims(), axis, asked));
  const Buffer indices = op.output(kIndex, values.dims());
  if (!op.wants_kernel()) return;
  KernelBuilder& b = op.builder();
  const Expr& k = values.dim(axis);
  const bool largest = op.attributes().flag("largest", true);
  b.for_each(without(x.dims(), axis), [&](Index row) {
    const auto element = [&](const Expr& position) { return x(inserted(row, axis, position)); };
    const Buffer order = first_in_order(b, k, k, x.dim(axis), [&](const Expr& p, const Expr& q) {
      return largest ? sorts_below(element(q), element(p)) : sorts_below(element(p), element(q));
    });
    b.for_range(0, k, [&](const Expr& place) {
      b.store(values, inserted(row, axis, place), element(order(place)));
      b.store(indices, inserted(row, axis, place), order(place));
    });
  });
}

void non_zero(Definition& op) {
  const Buffer x = op.input(0);
  KernelBuilder& b = op.builder();
  const auto is_set = [&](const Expr& position) { return cast(DType::kBool, x.flat(position)); };
  const Expr count = op.measure([&] { return count_matches(b, product(x.dims()), is_set); });
  const Buffer y = op.output(kIndex, {x.rank(), count});
  if (!op.wants_kernel()) return;
  place_matches(b, product(x.dims()), is_set, [&](const Expr& position, const Expr& rank) {
    const Exprs index = unravel(position, x.dims());
    for (int64_t axis = 0; axis < x.rank(); ++axis) b.store(y, {axis, rank}, index[axis]);
  });
}

// Input 0 as a list of slices along the attribute `axis`, or, without one, as a list of its elements.
class Slices {
 public:
  explicit Slices(const Definition& op) : x_(op.input(0)), dims_{product(x_.dims())} {
    if (!op.attributes().has("axis")) return;
    dims_ = x_.dims();
    axis_ = axis_in(x_.rank(), op.attributes().integer("axis"));
  }

  Expr count() const { return dims_[axis_]; }
  Exprs slice_dims() const { return without(dims_, axis_); }
  Exprs dims_for(const Expr& count) const { return with(dims_, axis_, count); }
  Expr element(const Expr& slice, Index i) const { return x_.flat(ravel(inserted(i, axis_, slice), dims_)); }

  void copy(KernelBuilder& b, const Expr& slice, const Buffer& to, const Expr& place) const {
    b.for_each(slice_dims(), [&](Index i) { b.store(to, inserted(i, axis_, place), element(slice, i)); });
  }

 private:
  Buffer x_;
  Exprs dims_;
  int64_t axis_ = 0;
};

void compress(Definition& op) {
  const Slices slices(op);
  const Buffer condition = op.input(1, kBools, 1);
  KernelBuilder& b = op.builder();
  const Expr candidates = min(condition.dim(0), slices.count());
  const auto is_kept = [&](const Expr& position) { return condition(position); };
  const Expr count = op.measure([&] { return count_matches(b, candidates, is_kept); });
  const Buffer y = op.output(op.input(0).dtype(), slices.dims_for(count));
  if (!op.wants_kernel()) return;
  place_matches(b, candidates, is_kept,
                [&](const Expr& position, const Expr& rank) { slices.copy(b, position, y, rank); });
}

// Unique's slices, grouped by value.
struct Groups {
  Expr count;
  Buffer of_slice;  // Groups are numbered in ascending order of value.
  Buffer first_slice;
};

// Ranks slices by one element at a time: sorting by the rank so far and then by the next element, and
// numbering the distinct pairs, gives the rank so far of one element more.
Groups group_slices(KernelBuilder& b, const Slices& slices) {
  const Expr n = slices.count();
  const Buffer rank = b.compute("group", {n}, [](Index) { return Expr(0); });
  const Buffer first = b.compute("first", {n}, [](Index) { return Expr(0); });
  const Buffer count = b.scalar("groups", min(n, 1));
  b.for_range(0, product(slices.slice_dims()), [&](const Expr& position) {
    const Buffer earlier = b.compute("earlier", {n}, rank);
    const auto element = [&](const Expr& slice) {
      return slices.element(slice, unravel(position, slices.slice_dims()));
    };
    const Order precedes = [&](const Expr& p, const Expr& q) {
      return earlier(p) < earlier(q) || (earlier(p) == earlier(q) && sorts_below(element(p), element(q)));
    };
    const Buffer order = first_in_order(b, n, n, n, precedes);
    b.assign(count, 0);
    b.for_range(0, n, [&](const Expr& k) {
      b.if_then(k == 0 || precedes(order(k - 1), order(k)), [&] {
        b.store(first, {count()}, order(k));
        b.assign(count, count() + 1);
      });
      b.store(rank, {order(k)}, count() - 1);
    });
  });
  return {b.let(count()), rank, first};
}

void unique(Definition& op) {
  const Slices slices(op);
  KernelBuilder& b = op.builder();
  const Buffer y = op.output(op.input(0).dtype(),
                             slices.dims_for(op.measure([&] { return group_slices(b, slices).count; })));
  const Expr n = slices.count();
  const Expr& distinct =
      y.dim(op.attributes().has("axis") ? axis_in(y.rank(), op.attributes().integer("axis")) : 0);
  const Buffer firsts = op.output(kIndex, {distinct});
  const Buffer inverse = op.output(kIndex, {n});
  const Buffer counts = op.output(kIndex, {distinct});
  if (!op.wants_kernel()) return;

  const Groups groups = group_slices(b, slices);
  const Buffer place = b.temporary("place", kIndex, {n});
  const auto opens_group = [&](const Expr& slice) {
    return groups.first_slice(groups.of_slice(slice)) == slice;
  };
  for_each_match(b, n, opens_group, [&](const Expr& slice, const Expr& arrival) {
    const Expr at = b.let(op.attributes().flag("sorted", true) ? groups.of_slice(slice) : arrival);
    b.store(place, {groups.of_slice(slice)}, at);
    b.store(firsts, {at}, slice);
    b.store(counts, {at}, 0);
    slices.copy(b, slice, y, at);
  });
  b.for_range(0, n, [&](const Expr& slice) {
    b.store(inverse, {slice}, place(groups.of_slice(slice)));
    b.store(counts, {inverse(slice)}, counts(inverse(slice)) + 1);
  });
}

class Suppression {
 public:
  explicit Suppression(Definition& op)
      : b_(op.builder()),
        boxes_(op.input(0, kFloats, 3)),
        scores_(op.input(1, kFloats, 3)),
        centred_(op.attributes().flag("center_point_box")),
        most_(op.has(2) ? op.integer(2) : 0),
        most_overlap_(op.has(3) ? op.scalar(3, kFloats) : 0.0F),
        least_score_(op.has(4) ? op.scalar(4, kFloats) : kernel::lowest(DType::kFloat32)) {
    op.expect_dims(boxes_, {scores_.dim(0), scores_.dim(2), 4});
  }

  // Writes a row of batch, class and box for each box that is kept, if `rows` is defined. Returns their
  // number.
  Expr run(const Buffer& rows) const {
    const Buffer total = b_.scalar("total", 0);
    b_.for_range(0, scores_.dim(0) * scores_.dim(1), [&](const Expr& list) {
      const Exprs at = unravel(list, head(scores_.dims(), 2));
      keep_best(at, [&](const Expr& box) {
        const Exprs row = joined(at, {box});
        for (int64_t k = 0; k < 3 && rows.defined(); ++k) b_.store(rows, {total(), k}, row[k]);
        b_.assign(total, total() + 1);
      });
    });
    return b_.let(total());
  }

 private:
  void keep_best(Index at, const std::function<void(const Expr&)>& keep) const {
    const Expr n = scores_.dim(2);
    const auto score = [&](const Expr& box) { return scores_(at[0], at[1], box); };
    const Buffer candidates = b_.temporary("candidates", kIndex, {n});
    const Expr count = for_each_match(
        b_, n, [&](const Expr& box) { return score(box) > least_score_; },
        [&](const Expr& box, const Expr& rank) { b_.store(candidates, {rank}, box); });
    const Buffer order = first_in_order(b_, n, count, count, [&](const Expr& p, const Expr& q) {
      return score(candidates(p)) > score(candidates(q));
    });
    const Buffer kept = b_.temporary("kept", kIndex, {n});
    const Buffer kept_count = b_.scalar("kept_count", 0);
    b_.for_range(0, count, [&](const Expr& k) {
      b_.if_then(kept_count() < most_, [&] {
        const Expr box = b_.let(candidates(order(k)));
        const Buffer cleared = b_.scalar("cleared", 0);
        b_.while_loop(cleared() < kept_count() && !overlap(at[0], box, kept(cleared())),
                      [&] { b_.assign(cleared, cleared() + 1); });
        b_.if_then(cleared() == kept_count(), [&] {
          b_.store(kept, {kept_count()}, box);
          b_.assign(kept_count, kept_count() + 1);
          keep(box);
        });
      });
    });
  }

  // Whether two boxes' intersection over their union is past the threshold.
  Expr overlap(const Expr& batch, const Expr& p, const Expr& q) const {
    Expr shared = 1;
    Exprs areas{1, 1};
    for (int64_t axis = 0; axis < 2; ++axis) {
      Exprs lows;
      Exprs highs;
      for (const Expr& box : {p, q}) {
        const Expr u = boxes_(batch, box, axis);
        const Expr v = boxes_(batch, box, axis + 2);
        lows.push_back(centred_ ? u - v / 2 : min(u, v));
        highs.push_back(centred_ ? u + v / 2 : max(u, v));
      }
      shared = shared * max(min(highs[0], highs[1]) - max(lows[0], lows[1]), 0);
      for (int k = 0; k < 2; ++k) areas[k] = areas[k] * (highs[k] - lows[k]);
    }
    return shared / (areas[0] + areas[1] - shared) > most_overlap_;
  }

  KernelBuilder& b_;
  Buffer boxes_;
  Buffer scores_;
  bool centred_;
  Expr most_;
  Expr most_overlap_;
  Expr least_score_;
};

void non_max_suppression(Definition& op) {
  const Suppression suppression(op);
  const Buffer rows = op.output(kIndex, {op.measure([&] { return suppression.run({}); }), 3});
  if (op.wants_kernel()) suppression.run(rows);
}

}  // namespace

Operators selection_operators() {
  return {
      {"Compress", 2, "axis", compress},    {"NonMaxSuppression", 5, "center_point_box", non_max_suppression},
      {"NonZero", 1, "", non_zero},         {"TopK", 2, "axis largest sorted", top_k, only_input(1)},
      {"Unique", 1, "axis sorted", unique},
  };
}

}  // namespace vtakit::ops
