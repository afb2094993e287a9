// Operators that pick elements, or put them, by their positions.
#include <algorithm>
#include <bit>
#include <functional>

#include "compiler/frontend/tflite/translation.h"

namespace vtakit::tflite {
namespace {

// A size of -1 reaches to the end.
void slice_by_sizes(Call& call) {
  const Order order = call.common_order(1);
  const Name begin = call.indices(1);
  const Name size = call.indices(2);
  const Name end = call.add("Where", {call.add("Less", {size, call.integer(0)}), call.integer(INT64_MAX),
                                      call.add("Add", {begin, size})});
  const Name axes = order.empty() ? Name() : call.ints({0, 2, 3, 1});
  call.give_stored(call.add("Slice", {call.stored(0, order), begin, end, axes}), order);
}

// NumPy's indexing. Each entry is a range, one index, a new axis or an ellipsis, as bit k of the masks says.
class StridedSlice {
 public:
  explicit StridedSlice(Call& call) : call_(call), steps_(call.constant_ints(3)), count_(std::ssize(steps_)) {
    require(count_ <= 32, "it has {} entries, past the limit of 32", count_);
    require(std::ranges::count(steps_, 0) == 0, "one of its strides is 0");
  }

  void translate() {
    const bool keeps_axes = call_.option("new_axis_mask") == 0 && call_.option("shrink_mask") == 0;
    const Order order = keeps_axes ? call_.common_order(1) : Order{};
    Name x = sliced(call_.stored(0, order), order);
    // An axis that goes leaves the numbers of those nearer to the entry's own end as they are.
    for (int64_t k = ellipsis() - 1; k >= 0; --k) x = shrunk(x, k);
    for (int64_t k = ellipsis() + 1; k < count_; ++k) x = shrunk(x, k);
    Ints new_axes;
    for (int64_t k = 0; k < count_; ++k) {
      if (is_new(k)) new_axes.push_back(position(k, [&](int64_t other) { return !is_index(other); }));
    }
    call_.give_stored(new_axes.empty() ? x : call_.add("Unsqueeze", {x, call_.ints(new_axes)}), order);
  }

 private:
  bool bit(std::string_view mask, int64_t k) const { return (call_.option(mask) >> k & 1) != 0; }
  bool is_new(int64_t k) const { return k != ellipsis() && bit("new_axis_mask", k); }
  bool is_index(int64_t k) const { return k != ellipsis() && !is_new(k) && bit("shrink_mask", k); }

  // Without one, it follows the last entry.
  int64_t ellipsis() const {
    return std::min<int64_t>(std::countr_zero(static_cast<uint32_t>(call_.option("ellipsis_mask"))), count_);
  }

  // Among the entries that count: from the front ahead of the ellipsis, and from the end behind it.
  int64_t position(int64_t k, const std::function<bool(int64_t)>& counts) const {
    int64_t passed = 0;
    for (int64_t other = k < ellipsis() ? 0 : k; other < (k < ellipsis() ? k : count_); ++other)
      passed += counts(other) ? 1 : 0;
    return k < ellipsis() ? passed : -passed;
  }

  int64_t input_axis(int64_t k) const {
    return position(k, [&](int64_t other) { return !is_new(other); });
  }

  Name sliced(const Name& x, const Order& order) {
    Texts begins;
    Texts ends;
    Ints axes;
    Ints steps;
    const Name given_begins = call_.indices(1);
    const Name given_ends =
        call_.option("offset") != 0 ? call_.add("Add", {given_begins, call_.indices(2)}) : call_.indices(2);
    for (int64_t k = 0; k < count_; ++k) {
      const bool is_whole = bit("begin_mask", k) && bit("end_mask", k) && steps_[k] == 1;
      if (k == ellipsis() || is_new(k) || is_index(k) || is_whole) continue;
      const auto bound = [&](std::string_view mask, const Name& given, bool is_low) {
        return bit(mask, k) ? call_.ints({is_low ? INT64_MIN : INT64_MAX}) : call_.slice(given, 0, k, k + 1);
      };
      begins.push_back(bound("begin_mask", given_begins, steps_[k] > 0));
      ends.push_back(bound("end_mask", given_ends, steps_[k] < 0));
      axes.push_back(axis_within(order, input_axis(k)));
      steps.push_back(steps_[k]);
    }
    if (axes.empty()) return x;
    return call_.add(
        "Slice", {x, call_.concat(begins, 0), call_.concat(ends, 0), call_.ints(axes), call_.ints(steps)});
  }

  Name shrunk(const Name& x, int64_t k) {
    if (!is_index(k)) return x;
    const Name index = bit("begin_mask", k) ? call_.integer(0) : call_.pick(call_.indices(1), 0, k);
    return call_.add("Gather", {x, index}, {{"axis", input_axis(k)}});
  }

  Call& call_;
  Ints steps_;
  int64_t count_;
};

void strided_slice(Call& call) { StridedSlice(call).translate(); }

void reverse(Call& call) {
  const Order order = call.common_order(1);
  Name x = call.stored(0, order);
  for (const int64_t axis : call.constant_ints(1))
    x = call.slice(x, axis_within(order, axis), -1, INT64_MIN, -1);
  call.give_stored(x, order);
}

void reverse_sequence(Call& call) {
  const Attributes axes{{"batch_axis", call.option("batch_axis")}, {"time_axis", call.option("time_axis")}};
  call.give_stored(call.add("ReverseSequence", {call.stored(0), call.indices(1)}, axes));
}

void gather(Call& call) {
  const int64_t axis = call.option("axis") + (call.option("axis") < 0 ? call.rank(0) : 0);
  const int64_t batch_axes = call.option("batch_dims") + (call.option("batch_dims") < 0 ? call.rank(1) : 0);
  if (batch_axes == 0)
    return call.give_stored(call.add("Gather", {call.stored(0), call.indices(1)}, {{"axis", axis}}));
  require(axis == batch_axes, "it gathers along axis {} with {} batch axes; the two must be equal", axis,
          batch_axes);
  call.give_stored(call.add("GatherND", {call.stored(0), call.unsqueeze(call.indices(1), -1)},
                            {{"batch_dims", batch_axes}}));
}

void gather_nd(Call& call) { call.give_stored(call.add("GatherND", {call.stored(0), call.indices(1)})); }

void embedding_lookup(Call& call) {
  if (is_float(call.result().dtype)) return call.give(call.add("Gather", {call.weights(1), call.indices(0)}));
  call.give_stored(call.add("Gather", {call.stored(1), call.indices(0)}));
}

void scatter_nd(Call& call) {
  const Name zeros = call.add("Expand", {call.scalar(0, call.info(1).dtype), call.indices(2)});
  call.give_stored(call.add("ScatterND", {zeros, call.indices(0), call.stored(1)}, {{"reduction", "add"}}));
}

// ONNX would count a negative index from the end, where TFLite matches nothing.
void one_hot(Call& call) {
  const Name depth = call.reshape(call.indices(1), {});
  const Name given = call.indices(0);
  const Name indices = call.add("Where", {call.add("Less", {given, call.integer(0)}), depth, given});
  const Name values = call.concat({call.reshape(call.stored(3), {1}), call.reshape(call.stored(2), {1})}, 0);
  call.give_stored(call.add("OneHot", {indices, depth, values}, {{"axis", call.option("axis")}}));
}

void where_true(Call& call) {
  call.give_stored(call.transpose(call.add("NonZero", {call.stored(0)}), {1, 0}));
}

constexpr Translation kIndexing[] = {
    {"EMBEDDING_LOOKUP", embedding_lookup},
    {"GATHER", gather},
    {"GATHER_ND", gather_nd},
    {"ONE_HOT", one_hot},
    {"REVERSE_SEQUENCE", reverse_sequence},
    {"REVERSE_V2", reverse},
    {"SCATTER_ND", scatter_nd},
    {"SLICE", slice_by_sizes},
    {"STRIDED_SLICE", strided_slice},
    {"WHERE", where_true},
};

}  // namespace

Translations indexing_translations() { return kIndexing; }

}  // namespace vtakit::tflite
