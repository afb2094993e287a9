#include "compiler/vta/emit/addresses.h"

#include "compiler/vta/ir/parts.h"
#include "compiler/vta/lower/packing.h"
#include "support/error.h"

namespace vtakit::accel {

TensorAddress dense_address(const Config& config, const Activation& shape, Origin origin, int64_t first) {
  const int64_t pixel = packed_channels(config, shape.channels) * config.batch();
  return {origin, first, shape.pixels() * pixel, shape.size.area() * pixel, shape.size.x * pixel, pixel};
}

TensorAddress Addresses::of(ActivationId id, const Activation& shape) const {
  const auto [origin, first] = wholes_.at(whole_of(activations_, id));
  const Activation& activation = activations_[id];
  if (!activation.part) return dense_address(config_, shape, origin, first);

  Part part = *activation.part;
  if (shape.images != activation.images || (shape.size != activation.size && shape.size != Extent{})) {
    const std::optional<Offset> step = even_step(activation);
    require(step.has_value(), "%{} is read in another shape, but its pixels are not evenly spaced", id);
    part = {part.whole, part.first, *step * shape.size.area(), *step * shape.size.x, *step};
  }
  const TensorAddress whole = dense_address(config_, activations_[part.whole], origin, first);
  const auto bytes = [&](Offset it) {
    return it.pixels * whole.column_pitch + it.channels * config_.batch();
  };
  return {origin,          first + bytes(part.first), whole.plane_pitch, bytes(part.image),
          bytes(part.row), bytes(part.column)};
}

}  // namespace vtakit::accel
