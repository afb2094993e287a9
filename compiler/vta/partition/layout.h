// Where each element of a graph's tensor lies in an accelerator activation.
#pragma once

#include <optional>
#include <vector>

#include "compiler/graph/attributes.h"
#include "compiler/vta/capabilities/movement.h"
#include "compiler/vta/ir/layer.h"

namespace vtakit::placement {

// Maps a tensor's row-major index to an offset in [pixel][channel], added channels aside. The index is read
// as a mixed-radix number, each of whose digits has a stride. So a Reshape leaves a layout as it is, and a
// Transpose reorders its digits.
class Layout {
 public:
  struct Digit {
    int64_t size = 1;
    int64_t stride = 1;

    bool operator==(const Digit&) const = default;
  };

  Layout() = default;
  // Most significant first. Digits are merged where they can be, so that equal mappings compare equal.
  explicit Layout(const std::vector<Digit>& digits);

  const std::vector<Digit>& digits() const { return digits_; }
  int64_t offset(int64_t index) const;

  // A layout for each axis, or nothing if an axis ends inside a digit that it does not divide.
  std::optional<std::vector<Layout>> split(const Shape& shape) const;
  std::optional<Layout> transposed(const Transposition& transposition) const;
  // What takes the elements from the order of their indices to that of their offsets.
  Transposition into_memory_order() const;

  bool operator==(const Layout&) const = default;

 private:
  std::vector<Digit> digits_;
};

// It says nothing of the elements, so its activation's type is left as it is.
struct Packing {
  accel::Activation activation;
  Layout layout;

  // Whether `axis` of a tensor of this shape runs along the activation's channels, and along all of them.
  bool has_channels_at(const Shape& shape, int64_t axis) const;

  bool operator==(const Packing&) const = default;
};

// The packing with `axis` as the channels and the other axes, in order, as the pixels.
Packing channels_at(const Shape& shape, int64_t axis);

}  // namespace vtakit::placement
