// The contiguous memory that the processor shares with the accelerator, and the care of its cache.
#pragma once

#include <memory>
#include <optional>

#include "driver/platform.h"
#include "driver/range_allocator.h"
#include "driver/uio/node.h"

namespace vtakit::uio {

bool has_dma_memory(const System& system, const Node& node);

class DmaPool {
 public:
  // Takes u-dma-buf's buffer, or else the node's reserved region, which it maps through `uio_file`, or else
  // memory from zocl.
  DmaPool(System& system, const Node& node, File& uio_file);

  DmaMemory describe() const;
  std::unique_ptr<BusBuffer> allocate(int64_t size_bytes);

 private:
  class Buffer;
  enum class Caching : uint8_t { kCoherent, kMaintained, kUncached };

  // The offset counts from the pool's start.
  void write(int64_t offset_bytes, std::span<const std::byte> bytes);
  void read(int64_t offset_bytes, std::span<std::byte> bytes);
  void maintain_cache(Sync direction, int64_t offset_bytes, int64_t size_bytes);

  Caching caching_ = Caching::kUncached;
  std::optional<File> buffer_file_;
  std::optional<File> clean_file_;
  std::optional<File> invalidate_file_;
  std::span<std::byte> mapping_;
  uint64_t bus_address_ = 0;
  uint32_t bus_attributes_ = 0;
  RangeAllocator parts_{0, 0, 1};
};

}  // namespace vtakit::uio
