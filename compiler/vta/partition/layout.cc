#include "compiler/vta/partition/layout.h"

#include <algorithm>
#include <ranges>

namespace vtakit::placement {

Layout::Layout(const std::vector<Digit>& digits) {
  for (const Digit& digit : digits) {
    if (digit.size == 1) continue;
    if (!digits_.empty() && digits_.back().stride == digit.size * digit.stride) {
      digits_.back() = {digits_.back().size * digit.size, digit.stride};
    } else {
      digits_.push_back(digit);
    }
  }
}

int64_t Layout::offset(int64_t index) const {
  int64_t offset = 0;
  for (const Digit& digit : std::views::reverse(digits_)) {
    offset += index % digit.size * digit.stride;
    index /= digit.size;
  }
  return offset;
}

std::optional<std::vector<Layout>> Layout::split(const Shape& shape) const {
  std::vector<Layout> axes;
  std::vector<Digit> rest(digits_.rbegin(), digits_.rend());
  for (int64_t size : shape) {
    std::vector<Digit> taken;
    while (size > 1) {
      Digit& next = rest.back();
      const int64_t part = std::min(size, next.size);
      if (size % part != 0 || next.size % part != 0) return std::nullopt;
      size /= part;
      next.size /= part;
      taken.push_back({part, next.size * next.stride});
      if (next.size == 1) rest.pop_back();
    }
    axes.emplace_back(taken);
  }
  return axes;
}

std::optional<Layout> Layout::transposed(const Transposition& transposition) const {
  const auto axes = split(transposition.sizes);
  if (!axes) return std::nullopt;
  std::vector<Digit> digits;
  for (const int64_t axis : transposition.order) {
    digits.insert(digits.end(), (*axes)[axis].digits_.begin(), (*axes)[axis].digits_.end());
  }
  return Layout(digits);
}

Transposition Layout::into_memory_order() const {
  Transposition result;
  for (const Digit& digit : digits_) {
    result.order.push_back(std::ssize(result.sizes));
    result.sizes.push_back(digit.size);
  }
  std::ranges::sort(result.order, std::greater{}, [&](int64_t digit) { return digits_[digit].stride; });
  return result;
}

bool Packing::has_channels_at(const Shape& shape, int64_t axis) const {
  const std::span sizes(shape);
  const auto parts = layout.split({element_count(sizes.first(axis)), shape[axis]});
  return parts && parts->back() == Layout({{activation.channels, 1}});
}

Packing channels_at(const Shape& shape, int64_t axis) {
  const int64_t channels = shape[axis];
  const int64_t before = element_count(std::span(shape).first(axis));
  const int64_t after = element_count(std::span(shape).subspan(axis + 1));
  Shape pixels = shape;
  pixels.erase(pixels.begin() + axis);

  accel::Activation activation{.channels = channels};
  if (pixels.size() == 1) activation.size.y = pixels[0];
  if (pixels.size() >= 2) activation.size.x = pixels.back();
  if (pixels.size() >= 3) activation.size.y = pixels[pixels.size() - 2];
  activation.images = before * after / activation.size.area();
  return {activation, Layout({{before, after * channels}, {channels, 1}, {after, channels}})};
}

}  // namespace vtakit::placement
