// Where activations lie in device memory. Whoever addresses a tensor asks here, and so follows parts and
// constants without knowing of them.
#pragma once

#include <map>

#include "compiler/vta/emit/stream.h"

namespace vtakit::accel {

// In bytes, for the whole hardware batch.
struct TensorAddress {
  Origin origin = Origin::kArena;
  int64_t first = 0;
  int64_t plane_pitch = 0;
  int64_t image_pitch = 0;
  int64_t row_pitch = 0;
  int64_t column_pitch = 0;

  // Of a pixel's first channel.
  int64_t at(int64_t plane, int64_t image, int64_t row, int64_t column) const {
    return first + plane * plane_pitch + image * image_pitch + row * row_pitch + column * column_pitch;
  }
};

// Of a whole of this shape.
TensorAddress dense_address(const Config& config, const Activation& shape, Origin origin, int64_t first);

// Those of one launch.
class Addresses {
 public:
  Addresses(const Config& config, const std::vector<Activation>& activations)
      : config_(config), activations_(activations) {}

  void place(ActivationId whole, Origin origin, int64_t address) { wholes_[whole] = {origin, address}; }

  TensorAddress of(ActivationId id) const { return of(id, activations_.at(id)); }
  // With its pixels seen as those of `shape`, such as in one column. They must then have an even_step(),
  // unless that is only the first pixel of each image.
  TensorAddress of(ActivationId id, const Activation& shape) const;

 private:
  const Config& config_;
  const std::vector<Activation>& activations_;
  std::map<ActivationId, std::pair<Origin, int64_t>> wholes_;
};

}  // namespace vtakit::accel
