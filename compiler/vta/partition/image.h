// A graph's tensor seen as images, for the operators that have spatial axes.
#pragma once

#include "compiler/vta/partition/matcher.h"

namespace vtakit::placement {

// Images with one spatial axis lie along x, unless the device already holds them along y.
class ImageInput {
 public:
  // The tensor has one or two spatial axes.
  ImageInput(Matcher& matcher, ValueId id, int64_t channel_axis = 1);

  const accel::Operand& operand() const { return operand_; }

  // From a list with an entry for each spatial axis, or for each axis.
  accel::Extent extent(const Ints& spatial, int64_t neutral) const;
  accel::Extent spatial_part(Ints all, int64_t neutral) const;

  // Of a convolution or a pooling.
  accel::Window window(const Graph& graph, const Node& node) const;

  // The layer that applies `core` to these images, and gives a tensor with the same kinds of axes.
  PartialLayer partial(accel::Core core, const Shape& output_shape) const;

 private:
  Packing packing_of(const Shape& shape) const;

  int64_t channel_axis_;
  bool along_y_ = false;
  accel::Operand operand_;
};

}  // namespace vtakit::placement
