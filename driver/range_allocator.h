// Hands out parts of a fixed range of addresses: the lowest that fits.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace vtakit {

class RangeAllocator {
 public:
  // `begin` is a multiple of the alignment, as every part's address and size then is.
  RangeAllocator(int64_t begin, int64_t end, int64_t alignment_bytes)
      : begin_(begin), end_(end), alignment_bytes_(alignment_bytes) {}

  // Even an empty part has an address of its own.
  std::optional<int64_t> take(int64_t size_bytes);
  // Returns whether a part started there.
  bool give_back(int64_t address) { return ends_.erase(address) > 0; }

  // Where the part starts that has this address, if one does.
  std::optional<int64_t> part_of(int64_t address) const;
  int64_t taken_bytes() const;

 private:
  int64_t begin_;
  int64_t end_;
  int64_t alignment_bytes_;
  std::map<int64_t, int64_t> ends_;  // of the parts that are taken, by their addresses
};

}  // namespace vtakit
