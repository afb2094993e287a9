#include "compiler/vta/partition/filter_cache.h"

#include "compiler/vta/capabilities/constants.h"

namespace vtakit::placement {

accel::SharedWeights FilterCache::gather(const Tensor& stored, const Ints& starts, const Ints& offsets) {
  const std::byte* source = stored.bytes().data();
  const auto key = std::tie(source, starts, offsets);
  const std::scoped_lock lock(mutex_);
  if (const auto known = gathered_.find(key); known != gathered_.end()) return known->second;

  std::vector<int8_t> filters(starts.size() * offsets.size());
  const auto to_int8 = static_cast<std::byte>(storage_offset(stored.dtype()));
  int8_t* next = filters.data();
  for (const int64_t start : starts) {
    const std::byte* filter = source + start;
    for (const int64_t offset : offsets) *next++ = static_cast<int8_t>(filter[offset] ^ to_int8);
  }
  return gathered_.emplace(key, std::move(filters)).first->second;
}

}  // namespace vtakit::placement
