#include "driver/uio/dma_pool.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "driver/uio/zocl.h"
#include "hardware/isa/microarchitecture.h"
#include "support/error.h"
#include "support/integers.h"
#include "support/pages.h"
#include "support/text.h"

namespace vtakit::uio {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kBufferAttributes = "sys/class/u-dma-buf/vta-dma";
constexpr std::string_view kBufferFile = "dev/vta-dma";

// u-dma-buf's commands have 32 bits for an offset, and as many for a size.
constexpr uint64_t kMaxPoolBytes = (uint64_t{1} << 32) - kPageBytes;
// A multiple of every ARM core's.
constexpr int64_t kCacheLineBytes = 128;

// Uncached memory faults on the unaligned accesses and the zeroing instruction that memcpy may use. Both
// sides are aligned alike.
void copy_by_words(const std::byte* from, std::byte* to, size_t size) {
  using Word [[gnu::may_alias]] = uintptr_t;
  for (size_t at = 0; at < size;) {
    if (reinterpret_cast<uintptr_t>(to + at) % sizeof(Word) == 0 && size - at >= sizeof(Word)) {
      *reinterpret_cast<volatile Word*>(to + at) = *reinterpret_cast<const volatile Word*>(from + at);
      at += sizeof(Word);
    } else {
      *static_cast<volatile std::byte*>(to + at) = *static_cast<const volatile std::byte*>(from + at);
      ++at;
    }
  }
}

}  // namespace

// Unless the pool is coherent, the host works on a copy. The pool's cache lines are then never left dirty, so
// a sync moves just the bytes that it names, whichever side wrote their neighbours.
class DmaPool::Buffer : public BusBuffer {
 public:
  Buffer(DmaPool& pool, int64_t size_bytes) : pool_(pool) {
    const std::optional<int64_t> offset = pool_.parts_.take(size_bytes);
    if (!offset) {
      fail(
          "cannot allocate {} of DMA memory: the board has {}, of which {} is in use; raise its size in the "
          "device tree",
          format_bytes(size_bytes), format_bytes(std::ssize(pool_.mapping_)),
          format_bytes(pool_.parts_.taken_bytes()));
    }
    offset_ = *offset;
    try {
      if (pool_.caching_ == Caching::kCoherent) {
        bytes_ = pool_.mapping_.subspan(offset_, size_bytes);
        std::ranges::fill(bytes_, std::byte{0});
      } else {
        bytes_ = copy_.emplace(size_bytes).bytes();
        if (size_bytes > 0) pool_.write(offset_, bytes_);
      }
    } catch (...) {
      pool_.parts_.give_back(offset_);
      throw;
    }
  }
  ~Buffer() override { pool_.parts_.give_back(offset_); }

  std::span<std::byte> bytes() override { return bytes_; }
  uint64_t bus_address() const override { return pool_.bus_address_ + offset_; }
  uint32_t bus_attributes() const override { return pool_.bus_attributes_; }

  void sync(Sync direction, int64_t offset_bytes, int64_t size_bytes) override {
    if (!copy_) return;
    const std::span<std::byte> range = bytes_.subspan(offset_bytes, size_bytes);
    if (direction == Sync::kToDevice) {
      pool_.write(offset_ + offset_bytes, range);
    } else {
      pool_.read(offset_ + offset_bytes, range);
    }
  }

 private:
  DmaPool& pool_;
  int64_t offset_ = 0;
  std::optional<Pages> copy_;
  std::span<std::byte> bytes_;
};

bool has_dma_memory(const System& system, const Node& node) {
  return is_present(system.path(kBufferAttributes)) || node.reserved_memory || find_zocl(system);
}

DmaPool::DmaPool(System& system, const Node& node, File& uio_file) {
  const fs::path attributes = system.path(kBufferAttributes);
  require(has_dma_memory(system, node),
          "the board has no DMA memory: {} is missing, the vta node has no reserved region, and XRT's zocl "
          "is not loaded; run "
          "'modprobe zocl' or 'modprobe u-dma-buf', and if dmesg then shows a failed allocation, boot with a "
          "larger cma=",
          attributes.string());

  Region region = node.reserved_memory.value_or(Region{});
  if (is_present(attributes)) {
    region = {read_number(attributes / "phys_addr"), read_number(attributes / "size")};
    caching_ = read_number(attributes / "dma_coherent") != 0 ? Caching::kCoherent : Caching::kMaintained;
    buffer_file_.emplace(system, system.path(kBufferFile), O_RDWR);
  } else if (const auto zocl = find_zocl(system); zocl && !node.reserved_memory) {
    region = allocate_from_zocl(system, buffer_file_.emplace(system, *zocl, O_RDWR), node.dma_bytes);
  }
  if (caching_ == Caching::kMaintained) {
    clean_file_.emplace(system, attributes / "sync_for_device", O_WRONLY);
    invalidate_file_.emplace(system, attributes / "sync_for_cpu", O_WRONLY);
  }

  const auto size_bytes =
      static_cast<int64_t>(std::min(region.size_bytes, kMaxPoolBytes) / kPageBytes * kPageBytes);
  require(region.address + size_bytes <= node.dma_reach,
          "the DMA memory ends at {:#x}, and the accelerator's port reaches only {:#x}; place it lower, with "
          "cma=SIZE@ADDRESS or a reserved region",
          region.address + size_bytes, node.dma_reach);
  mapping_ = (buffer_file_ ? *buffer_file_ : uio_file).map(region.file_offset_bytes, size_bytes);
  parts_ = RangeAllocator(0, size_bytes, kPageBytes);
  bus_address_ = region.address + node.dma_offset;
  // A cacheable burst would leave its data in a cache that the processor's uncached accesses pass by.
  const uint32_t axi_cache = caching_ == Caching::kUncached ? kDefaultBusAttributes : node.axi_cache;
  bus_attributes_ = node.axi_prot << 4 | axi_cache;
}

DmaMemory DmaPool::describe() const {
  const char* const kind = caching_ == Caching::kCoherent     ? "from u-dma-buf, coherent"
                           : caching_ == Caching::kMaintained ? "from u-dma-buf, with cache maintenance"
                           : buffer_file_                     ? "from XRT's zocl, uncached"
                                                              : "reserved, uncached";
  return {fmt::format("{} at bus address {:#x}, {}", format_bytes(std::ssize(mapping_)), bus_address_, kind),
          std::ssize(mapping_)};
}

std::unique_ptr<BusBuffer> DmaPool::allocate(int64_t size_bytes) {
  return std::make_unique<Buffer>(*this, size_bytes);
}

void DmaPool::write(int64_t offset_bytes, std::span<const std::byte> bytes) {
  if (caching_ == Caching::kUncached) {
    return copy_by_words(bytes.data(), &mapping_[offset_bytes], bytes.size());
  }
  // Whole lines go to DRAM, so the rest of the first and the last must not be stale.
  if (offset_bytes % kCacheLineBytes != 0 || bytes.size() % kCacheLineBytes != 0) {
    maintain_cache(Sync::kToHost, offset_bytes, std::ssize(bytes));
  }
  std::memcpy(&mapping_[offset_bytes], bytes.data(), bytes.size());
  maintain_cache(Sync::kToDevice, offset_bytes, std::ssize(bytes));
}

void DmaPool::read(int64_t offset_bytes, std::span<std::byte> bytes) {
  if (caching_ == Caching::kUncached) {
    return copy_by_words(&mapping_[offset_bytes], bytes.data(), bytes.size());
  }
  maintain_cache(Sync::kToHost, offset_bytes, std::ssize(bytes));
  std::memcpy(bytes.data(), &mapping_[offset_bytes], bytes.size());
}

// Cleans, or invalidates, every line that the range touches.
void DmaPool::maintain_cache(Sync direction, int64_t offset_bytes, int64_t size_bytes) {
  const int64_t begin = offset_bytes / kCacheLineBytes * kCacheLineBytes;
  const int64_t end = round_up(offset_bytes + size_bytes, kCacheLineBytes);
  // The size's low bits hold the kernel's dma_data_direction, and a 1 that starts the work.
  const bool to_device = direction == Sync::kToDevice;
  const int flags = (to_device ? 1 : 2) << 2 | 1;
  (to_device ? clean_file_ : invalidate_file_)
      ->write(fmt::format("0x{:08X}{:08X}", begin, (end - begin) | flags));
}

}  // namespace vtakit::uio
