// Equal parts of a buffer that are filled in turn, and remember which tile they hold.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "compiler/vta/schedule/tile_program.h"

namespace vtakit::accel {

class Slots {
 public:
  // Equal keys stand for equal contents. A key is never empty.
  using Key = std::vector<int64_t>;

  // The first slot taken is the first from `resume` on: the layer before is likely to be done with that.
  Slots(int64_t base, int64_t size, int64_t count, int64_t resume = 0)
      : base_(base), size_(size), slots_(count) {
    while (next_ < count && base + next_ * size < resume) ++next_;
    next_ %= count;
  }

  // The base of the next slot, for contents that are never looked for again.
  int64_t take() {
    slots_[next_].key.clear();
    last_end_ = base_ + (next_ + 1) * size_;
    next_ = (next_ + 1) % std::ssize(slots_);
    return last_end_ - size_;
  }

  // The tile with these contents. Unless a slot still holds it, `load` makes it at the base that it is given.
  template <typename Load>
  TileId find_or_load(Key key, const Load& load) {
    const auto found = std::ranges::find(slots_, key, &Slot::key);
    if (found != slots_.end()) {
      last_end_ = base_ + (found - slots_.begin() + 1) * size_;
      return found->tile;
    }
    Slot& slot = slots_[next_];
    slot.tile = load(take());
    slot.key = std::move(key);
    return slot.tile;
  }

  int64_t end() const { return base_ + size_ * std::ssize(slots_); }
  // Where the slot that was used last ends.
  int64_t last_end() const { return last_end_; }

 private:
  struct Slot {
    Key key;
    TileId tile = 0;
  };

  int64_t base_;
  int64_t size_;
  std::vector<Slot> slots_;
  int64_t next_ = 0;
  int64_t last_end_ = 0;
};

}  // namespace vtakit::accel
