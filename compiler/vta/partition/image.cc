#include "compiler/vta/partition/image.h"

#include "compiler/ops/operators.h"

namespace vtakit::placement {

ImageInput::ImageInput(Matcher& matcher, ValueId id, int64_t channel_axis) : channel_axis_(channel_axis) {
  const View view = matcher.view(id);
  const Shape& shape = matcher.shape(id);
  along_y_ = view.packing && view.packing->activation.size.x == 1;
  operand_ = matcher.operand(id, packing_of(shape));
}

accel::Extent ImageInput::extent(const Ints& spatial, int64_t neutral) const {
  if (spatial.size() == 2) return {spatial[0], spatial[1]};
  return along_y_ ? accel::Extent{spatial[0], neutral} : accel::Extent{neutral, spatial[0]};
}

accel::Extent ImageInput::spatial_part(Ints all, int64_t neutral) const {
  all.erase(all.begin() + channel_axis_);
  all.erase(all.begin());
  return extent(all, neutral);
}

accel::Window ImageInput::window(const Graph& graph, const Node& node) const {
  const ops::Window window = ops::window_of(graph, node);
  return {extent(window.kernel, 1), extent(window.strides, 1), extent(window.dilations, 1),
          extent(window.pads_begin, 0)};
}

PartialLayer ImageInput::partial(accel::Core core, const Shape& output_shape) const {
  return {{.core = std::move(core), .inputs = {operand_}}, packing_of(output_shape)};
}

Packing ImageInput::packing_of(const Shape& shape) const {
  Packing packing = channels_at(shape, channel_axis_);
  packing.activation.size = spatial_part(shape, 1);
  return packing;
}

}  // namespace vtakit::placement
