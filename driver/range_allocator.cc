#include "driver/range_allocator.h"

#include <algorithm>

#include "support/integers.h"

namespace vtakit {

std::optional<int64_t> RangeAllocator::take(int64_t size_bytes) {
  if (size_bytes < 0 || size_bytes > end_ - begin_) return std::nullopt;
  const int64_t needed_bytes = round_up(std::max<int64_t>(size_bytes, 1), alignment_bytes_);
  int64_t address = begin_;
  for (const auto& [begin, end] : ends_) {
    if (begin - address >= needed_bytes) break;
    address = end;
  }
  if (end_ - address < needed_bytes) return std::nullopt;
  ends_[address] = address + needed_bytes;
  return address;
}

std::optional<int64_t> RangeAllocator::part_of(int64_t address) const {
  const auto after = ends_.upper_bound(address);
  if (after == ends_.begin() || address >= std::prev(after)->second) return std::nullopt;
  return std::prev(after)->first;
}

int64_t RangeAllocator::taken_bytes() const {
  int64_t sum = 0;
  for (const auto& [begin, end] : ends_) sum += end - begin;
  return sum;
}

}  // namespace vtakit
