// Where each element of a graph's tensor lies in an activation, after any number of picks and transpositions.
#pragma once

#include <optional>
#include <vector>

#include "compiler/vta/capabilities/movement.h"
#include "compiler/vta/partition/layout.h"
#include "compiler/vta/partition/moves/route.h"

namespace vtakit::placement {

// As in a Layout, a tensor's row-major index is read as a mixed-radix number. But each digit has a table of
// offsets in place of a stride, so elements may be left out, repeated or taken in any order.
//
// Each step gives nothing if it has to cut a digit whose table is no sum of two.
class Locations {
 public:
  explicit Locations(const Packing& packing);

  std::optional<Locations> transposed(const Transposition& transposition) const;
  std::optional<Locations> picked(const Pick& pick) const;

  // The packing that keeps the activation's order, and only closes the gaps.
  std::optional<Packing> nearest_packing() const;
  // From an activation that holds the tensor in this packing.
  std::optional<Route> route_of(const Packing& packing) const;

 private:
  using Digits = std::vector<Ints>;  // most significant first; each table starts at zero

  std::optional<std::vector<Digits>> split(const Shape& shape) const;
  Locations with_axes(const std::vector<Digits>& axes) const;

  accel::Activation source_;
  int64_t first_ = 0;  // offsets count in [pixel][channel]
  Digits digits_;
};

}  // namespace vtakit::placement
