// Strided pieces of DRAM, and the LOADs or STOREs that move them.
#pragma once

#include <cstdint>

namespace vtakit::accel {

// Runs of consecutive elements, repeated along two dimensions. In a buffer they lie densely, in that order.
struct Box {
  struct Repeat {
    int64_t count = 1;
    int64_t stride = 0;
  };
  int64_t first = 0;
  int64_t run = 0;
  Repeat inner;
  Repeat outer;

  int64_t elements() const { return run * inner.count * outer.count; }

  // The same elements in the fewest, longest runs. Each of its outer repeats takes an instruction.
  Box merged() const {
    Box box = *this;
    if (box.inner.count == 1 || box.inner.stride == box.run) box = {first, run * inner.count, outer, {}};
    if (box.outer.stride == box.inner.count * box.inner.stride) {
      box = {first, box.run, {box.inner.count * box.outer.count, box.inner.stride}, {}};
    }
    if (box.inner.count == 1 || box.inner.stride == box.run)
      box = {first, box.run * box.inner.count, box.outer, {}};
    return box;
  }
};

}  // namespace vtakit::accel
