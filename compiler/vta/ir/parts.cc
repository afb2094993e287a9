#include "compiler/vta/ir/parts.h"

#include <array>

#include "compiler/vta/ir/planes.h"
#include "support/error.h"

namespace vtakit::accel {

Part as_part(const std::vector<Activation>& activations, ActivationId id) {
  const Activation& it = activations.at(id);
  return it.part.value_or(Part{.whole = id, .image = {it.size.area()}, .row = {it.size.x}, .column = {1}});
}

std::optional<Offset> even_step(const Activation& activation) {
  if (!activation.part) return Offset{1};
  const Part& part = *activation.part;
  const Extent size = activation.size;
  const Offset step = size.x > 1 ? part.column : size.y > 1 ? part.row : part.image;
  const bool is_even = (size.y == 1 || part.row == step * size.x) &&
                       (activation.images == 1 || part.image == step * size.area());
  return is_even ? std::optional(step) : std::nullopt;
}

std::optional<Part> part_after_move(const Activation& it, const Activation& place) {
  const Part& from = it.part.value();
  const Part& to = place.part.value();
  const Extent size = place.size;
  const auto coordinates = [&](Offset at) {
    return std::array{at.pixels / size.area(), at.pixels / size.x % size.y, at.pixels % size.x};
  };
  const auto moved = [&](Offset at) {
    const auto [image, row, column] = coordinates(at);
    return to.at(image, row, column) + Offset{0, at.channels};
  };

  Part result{to.whole, moved(from.first)};
  const std::array first = coordinates(from.first);
  std::array least = first;
  std::array most = first;
  for (const auto& [step, count] :
       {std::pair{&Part::image, it.images}, {&Part::row, it.size.y}, {&Part::column, it.size.x}}) {
    if (count == 1) continue;
    result.*step = moved(from.first + from.*step) - result.first;
    if (result.*step < Offset{}) return std::nullopt;
    const std::array next = coordinates(from.first + from.*step);
    for (size_t axis = 0; axis < next.size(); ++axis)
      (next[axis] < first[axis] ? least : most)[axis] += (next[axis] - first[axis]) * (count - 1);
  }
  // A step may run on from one row or image into the next only if no gap lies between them.
  const bool stays_inside = least[1] >= 0 && least[2] >= 0 && most[1] < size.y && most[2] < size.x;
  return stays_inside || even_step(place) ? std::optional(result) : std::nullopt;
}

bool lies_on_blocks(const Part& part, int64_t block) {
  return std::ranges::all_of(std::array{part.first, part.image, part.row, part.column},
                             [&](Offset offset) { return offset.channels % block == 0; });
}

bool can_store(const Activation& part, const Activation& whole, int64_t block) {
  const Part& place = part.part.value();
  const bool is_last = place.first.channels + part.channels == whole.channels && place.image.channels == 0 &&
                       place.row.channels == 0 && place.column.channels == 0;
  return lies_on_blocks(place, block) && (part.channels % block == 0 || is_last);
}

std::vector<int8_t> copy_of_part(const Activation& part, const Activation& whole,
                                 std::span<const int8_t> packed) {
  const int planes = plane_count(whole.type);
  const int64_t pixel_bytes = std::ssize(packed) / whole.pixels() / planes;
  require(pixel_bytes >= whole.channels, "{} bytes are not {} packed pixels of {} channels", packed.size(),
          whole.pixels(), whole.channels);
  std::vector<int8_t> bytes;
  for (int plane = 0; plane < planes; ++plane) {
    for (int64_t pixel = 0; pixel < part.pixels(); ++pixel) {
      const Offset at = part.part.value().at(pixel / part.size.area(), pixel / part.size.x % part.size.y,
                                             pixel % part.size.x);
      const auto first = packed.begin() + (plane * whole.pixels() + at.pixels) * pixel_bytes + at.channels;
      bytes.insert(bytes.end(), first, first + part.channels);
    }
  }
  return bytes;
}

}  // namespace vtakit::accel
