#include "compiler/vta/partition/moves/locations.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace vtakit::placement {
namespace {

constexpr int64_t kMaxTableEntries = 1 << 22;

Ints outer_sum(const Ints& outer, const Ints& inner) {
  Ints sums;
  sums.reserve(outer.size() * inner.size());
  for (const int64_t high : outer) {
    for (const int64_t low : inner) sums.push_back(high + low);
  }
  return sums;
}

std::optional<Ints> merged_table(const std::vector<Ints>& digits) {
  Ints table{0};
  for (const Ints& digit : digits) {
    if (std::ssize(table) * std::ssize(digit) > kMaxTableEntries) return std::nullopt;
    table = outer_sum(table, digit);
  }
  return table;
}

// Takes a digit of `size` entries off the top of the table, if the table is the sum of that and the rest.
std::optional<Ints> take_outer_digit(Ints& table, int64_t size) {
  const Ints inner(table.begin(), table.begin() + std::ssize(table) / size);
  Ints outer;
  for (int64_t i = 0; i < size; ++i) outer.push_back(table[i * std::ssize(inner)]);
  if (outer_sum(outer, inner) != table) return std::nullopt;
  table = inner;
  return outer;
}

int64_t span_of(const Ints& table) { return std::ranges::max(table) - std::ranges::min(table); }

}  // namespace

Locations::Locations(const Packing& packing) : source_(packing.activation) {
  const int64_t channels = source_.channels;
  for (auto [size, stride] : packing.layout.digits()) {
    // A layout's digit may run through channels, columns, rows and images. Each gets a table of its own.
    for (const int64_t pitch :
         {source_.size.area() * channels, source_.size.x * channels, channels, stride}) {
      if (pitch % stride != 0 || size * stride % pitch != 0 || pitch == size * stride) continue;
      Ints& table = digits_.emplace_back();
      for (int64_t offset = 0; offset < size * stride; offset += pitch) table.push_back(offset);
      size = pitch / stride;
    }
  }
}

std::optional<Locations> Locations::transposed(const Transposition& transposition) const {
  const auto axes = split(transposition.sizes);
  if (!axes) return std::nullopt;
  std::vector<Digits> reordered;
  for (const int64_t axis : transposition.order) reordered.push_back((*axes)[axis]);
  return with_axes(reordered);
}

std::optional<Locations> Locations::picked(const Pick& pick) const {
  const std::span sizes(pick.sizes);
  auto axes = split(
      {element_count(sizes.first(pick.axis)), sizes[pick.axis], element_count(sizes.subspan(pick.axis + 1))});
  const auto table = axes ? merged_table((*axes)[1]) : std::nullopt;
  if (!table) return std::nullopt;
  const int64_t first = (*table)[pick.positions.front()];
  Ints kept;
  for (const int64_t position : pick.positions) kept.push_back((*table)[position] - first);
  (*axes)[1] = kept.size() > 1 ? Digits{std::move(kept)} : Digits{};
  Locations result = with_axes(*axes);
  result.first_ += first;
  return result;
}

std::optional<Packing> Locations::nearest_packing() const {
  Ints innermost_first(digits_.size());
  std::iota(innermost_first.rbegin(), innermost_first.rend(), 0);
  std::ranges::stable_sort(innermost_first, {}, [&](int64_t digit) {
    // A digit that only repeats elements adds to the images.
    const int64_t span = span_of(digits_[digit]);
    return span > 0 ? span : INT64_MAX;
  });

  accel::Activation activation;
  std::vector<Layout::Digit> dense(digits_.size());
  int64_t stride = 1;
  for (const int64_t digit : innermost_first) {
    const Ints& table = digits_[digit];
    const int64_t pixels = span_of(table) / source_.channels;
    const auto is_whole_pixels = [&](int64_t offset) { return offset % source_.channels == 0; };
    if (pixels > 0 && !std::ranges::all_of(table, is_whole_pixels)) return std::nullopt;
    int64_t& size = span_of(table) == 0 || pixels >= source_.size.area() ? activation.images
                    : pixels >= source_.size.x                           ? activation.size.y
                    : pixels > 0                                         ? activation.size.x
                                                                         : activation.channels;
    size *= std::ssize(table);
    dense[digit] = {std::ssize(table), stride};
    stride *= std::ssize(table);
  }
  return Packing{activation, Layout(dense)};
}

std::optional<Route> Locations::route_of(const Packing& packing) const {
  const accel::Activation& shape = packing.activation;
  const auto ordered = transposed(packing.layout.into_memory_order());
  const auto axes =
      ordered ? ordered->split({shape.images, shape.size.y, shape.size.x, shape.channels}) : std::nullopt;
  if (!axes) return std::nullopt;

  const auto position = [&](int64_t at) {
    return accel::Offset{at / source_.channels, at % source_.channels};
  };
  Route route{.first = position(first_)};
  int64_t lowest_channel = route.first.channels;
  int64_t highest_channel = route.first.channels;
  for (size_t axis = 0; axis < axes->size(); ++axis) {
    const std::optional<Ints> offsets = merged_table((*axes)[axis]);
    if (!offsets) return std::nullopt;
    Route::Table& table = axis < route.pixels.size() ? route.pixels[axis] : route.channels;
    for (const int64_t offset : *offsets) table.push_back(position(first_ + offset) - route.first);
    const auto [least, most] = std::ranges::minmax(table, {}, &accel::Offset::channels);
    lowest_channel += least.channels;
    highest_channel += most.channels;
  }
  // Otherwise some sum of channels would carry into the pixels.
  if (lowest_channel < 0 || highest_channel >= source_.channels) return std::nullopt;
  return route;
}

auto Locations::split(const Shape& shape) const -> std::optional<std::vector<Digits>> {
  std::vector<Digits> axes;
  Digits rest(digits_.rbegin(), digits_.rend());
  for (int64_t size : shape) {
    Digits& taken = axes.emplace_back();
    while (size > 1) {
      const int64_t entries = std::ssize(rest.back());
      std::optional<Ints> digit;
      if (entries > size && entries % size == 0) {
        digit = take_outer_digit(rest.back(), size);
      } else {
        digit = std::move(rest.back());
        rest.pop_back();
      }
      if (digit && size % std::ssize(*digit) == 0) {
        size /= std::ssize(*digit);
        taken.push_back(std::move(*digit));
        continue;
      }
      // The axis ends inside a digit that it does not divide, so that joins the next.
      if (digit) digit = merged_table({*digit, rest.back()});
      if (!digit) return std::nullopt;
      rest.back() = std::move(*digit);
    }
  }
  return axes;
}

Locations Locations::with_axes(const std::vector<Digits>& axes) const {
  Locations result = *this;
  result.digits_.clear();
  for (const Digits& axis : axes) result.digits_.insert(result.digits_.end(), axis.begin(), axis.end());
  return result;
}

}  // namespace vtakit::placement
