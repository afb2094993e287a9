#include "compiler/ops/definitions/searches.h"

namespace vtakit::ops {
namespace {

// Elements that one iteration of a prefix sum walks through.
constexpr int64_t kPrefixRun = 32;

Expr runs_in(const Expr& length) { return ceil_div(clamp(length, 0, kMaxTensorElements), kPrefixRun); }

Buffer totals_of_runs(KernelBuilder& b, const Expr& length, const Count& count) {
  return b.compute("run_total", {runs_in(length)}, [&](Index run) {
    return b.sum({kPrefixRun}, [&](Index k) {
      const Expr position = run[0] * kPrefixRun + k[0];
      return select(position < length, count(position), 0);
    });
  });
}

// A prefix sum: visits each position below `length` with the total of the counts before it. Runs start from
// the prefix sum of their totals, so all can go at once.
void for_each_prefix(KernelBuilder& b, const Expr& length, const Count& count, const Visitor& visit) {
  if (length->bounds.max <= kPrefixRun) {
    return b.for_each({length},
                      [&](Index i) { visit(i[0], b.sum({i[0]}, [&](Index k) { return count(k[0]); })); });
  }
  const Buffer totals = totals_of_runs(b, length, count);
  const Buffer starts = b.temporary("run_start", kIndex, totals.dims());
  for_each_prefix(
      b, totals.dim(0), [&](const Expr& run) { return totals(run); },
      [&](const Expr& run, const Expr& before) { b.store(starts, {run}, before); });
  b.for_each(totals.dims(), [&](Index run) {
    const Buffer before = b.scalar("before", starts(run));
    b.for_range(run[0] * kPrefixRun, min((run[0] + 1) * kPrefixRun, length), [&](const Expr& position) {
      visit(position, before());
      b.assign(before, before() + count(position));
    });
  });
}

}  // namespace

// A heap sort whose heap holds only the best so far, with the last of them on top.
Buffer first_in_order(KernelBuilder& b, const Expr& capacity, const Expr& wanted, const Expr& count,
                      const Order& precedes) {
  const Order before = [&](const Expr& p, const Expr& q) {
    return precedes(p, q) || (!precedes(q, p) && p < q);
  };
  const Buffer heap = b.compute("order", {capacity}, [](Index i) { return i[0]; });
  const auto swap = [&](const Expr& p, const Expr& q) {
    const Expr held = b.let(heap(p));
    b.store(heap, {p}, heap(q));
    b.store(heap, {q}, held);
  };
  const auto sift_down = [&](const Expr& from, const Expr& size) {
    const Buffer parent = b.scalar("parent", from);
    b.while_loop(2 * parent() + 1 < size, [&] {
      const Expr left = b.let(2 * parent() + 1);
      const Expr child = b.let(select(left + 1 < size && before(heap(left), heap(left + 1)), left + 1, left));
      const Expr sinks = b.let(before(heap(parent()), heap(child)));
      b.if_then(sinks, [&] { swap(parent(), child); });
      b.assign(parent, select(sinks, child, size));
    });
  };
  b.for_range(0, wanted / 2, [&](const Expr& k) { sift_down(wanted / 2 - 1 - k, wanted); });
  b.for_range(wanted, count, [&](const Expr& item) {
    b.if_then(wanted > 0 && precedes(item, heap(0)), [&] {
      b.store(heap, {0}, item);
      sift_down(0, wanted);
    });
  });
  b.for_range(1, max(wanted, 1), [&](const Expr& k) {
    swap(0, wanted - k);
    sift_down(0, wanted - k);
  });
  return heap;
}

Expr for_each_match(KernelBuilder& b, const Expr& count, const Count& test, const Visitor& found) {
  const Buffer matches = b.scalar("matches", 0);
  b.for_range(0, count, [&](const Expr& position) {
    b.if_then(test(position), [&] {
      found(position, b.let(matches()));
      b.assign(matches, matches() + 1);
    });
  });
  return b.let(matches());
}

Expr count_matches(KernelBuilder& b, const Expr& length, const Count& test) {
  const Buffer totals =
      totals_of_runs(b, length, [&](const Expr& position) { return cast(kIndex, test(position)); });
  return b.sum(totals.dims(), totals);
}

void place_matches(KernelBuilder& b, const Expr& length, const Count& test, const Visitor& found) {
  for_each_prefix(
      b, length, [&](const Expr& position) { return cast(kIndex, test(position)); },
      [&](const Expr& position, const Expr& rank) {
        b.if_then(test(position), [&] { found(position, rank); });
      });
}

}  // namespace vtakit::ops
