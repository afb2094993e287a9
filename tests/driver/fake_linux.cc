#include "fake_linux.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "driver/uio/uio_platform.h"
#include "support/byte_reader.h"
#include "support/integers.h"

namespace vtakit {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kLineBytes = 64;
const int64_t kHostPageBytes = ::sysconf(_SC_PAGESIZE);

int refuse(int cause) {
  errno = cause;
  return -1;
}

uint32_t offset_of(const volatile uint32_t* word) {
  return reinterpret_cast<uintptr_t>(word) % kHostPageBytes;
}

}  // namespace

FakeLinux::FakeLinux(Memory memory) : System(scratch.path()), memory_(memory) {
  // Map 1 starts at the file's second page.
  write_file(path("dev/uio2"), Bytes(kHostPageBytes + kMemoryBytes, kJunk));
  write_file(path("dev/vta-dma"), Bytes(kMemoryBytes, kJunk));
  write_file(path("dev/dri/renderD129"), Bytes(kHostPageBytes + kMemoryBytes, kJunk));
  const char* const memory_file = memory == kReserved ? "dev/uio2"
                                  : memory == kZocl   ? "dev/dri/renderD129"
                                                      : "dev/vta-dma";
  memory_file_.emplace(plain_system_, path(memory_file), O_RDWR);
  processor_view_ =
      memory_file_->map(memory == kReserved || memory == kZocl ? kHostPageBytes : 0, kMemoryBytes);
  if (memory == kMaintained) dram_behind_cache_.assign(kMemoryBytes, kJunk);
  bench.dram().map(kPhysicalAddress + kDmaOffset,
                   memory == kMaintained ? dram_behind_cache_ : processor_view_);

  put("sys/class/uio/uio0/name", "axi-pmon\n");
  put("sys/class/uio/uio1/name", "vtable\n");
  fs::create_directories(path(kOverlays));
  add_nodes();
}

std::unique_ptr<Platform> FakeLinux::open_platform() { return uio::open_platform(*this, overlay); }

void FakeLinux::put_property(const std::string& name, uint64_t value, int cells) {
  std::string bytes;
  for (int byte = 4 * cells - 1; byte >= 0; --byte) bytes += static_cast<char>(value >> 8 * byte);
  put(kUio + "device/of_node/" + name, bytes);
}

void FakeLinux::add_nodes() {
  const auto put_map = [&](const std::string& map, uint64_t address, int64_t size_bytes) {
    put(kUio + map + "/addr", fmt::format("{:#018x}\n", address));
    put(kUio + map + "/size", fmt::format("{:#018x}\n", size_bytes));
    put(kUio + map + "/offset", "0x0\n");
  };
  put(kManagerState, "operating\n");
  put("sys/bus/platform/devices/ff220000.vta/modalias", "");
  put(kUio + "name", memory_ == kCoherent ? "vta@ff220000\n" : "vta\n");
  put_map("maps/map0", 0xFF22'0000, 0x10000);
  put_property("vtakit,axi-cache", 15);
  put_property("vtakit,axi-prot", 2);
  put_property("vtakit,dma-offset", kDmaOffset, 2);
  put_property("vtakit,dma-reach", 0x4000'0000, 2);
  if (memory_ == kReserved) return put_map("maps/map1", kPhysicalAddress, kMemoryBytes);
  if (memory_ == kZocl) return add_zocl();
  put(kDma + "phys_addr", fmt::format("{:#010x}\n", kPhysicalAddress));
  put(kDma + "size", fmt::format("{}\n", kMemoryBytes));
  put(kDma + "dma_coherent", memory_ == kCoherent ? "1\n" : "0\n");
  put(kDma + "sync_for_cpu", "0\n");
  put(kDma + "sync_for_device", "0\n");
}

// After a display's own device, as on an UltraScale+.
void FakeLinux::add_zocl() {
  put_property("vtakit,dma-bytes", kMemoryBytes);
  put("sys/class/drm/renderD128/device/of_node/compatible", std::string("arm,mali-400") + '\0');
  for (const std::string name : {"card1", "renderD129"})
    put("sys/class/drm/" + name + "/device/of_node/compatible", std::string("xlnx,zocl") + '\0');
}

// The numbers and layouts are those of XRT's zynq_ioctl.h: CREATE_BO, MAP_BO and INFO_BO.
int FakeLinux::ioctl(int descriptor, unsigned long request, void* argument) {
  constexpr uint64_t kHandle = 7;
  EXPECT_EQ(file_names_[descriptor], "renderD129");
  auto* const fields = static_cast<char*>(argument);
  const auto get = [&](int64_t field) {
    return read_at<uint64_t>(std::as_bytes(std::span(fields + 8 * field, 8)), 0);
  };
  const auto set = [&](int64_t field, uint64_t value) {
    std::memcpy(fields + 8 * field, &value, sizeof(value));
  };
  if (request == 0xC010'6440) {
    EXPECT_EQ(get(1), 0) << "no flag may ask for a cache";
    if (get(0) > kMemoryBytes) return refuse(ENOMEM);
    set(1, kHandle);
  } else if (request == 0xC010'6443 && get(0) == kHandle) {
    set(1, kHostPageBytes);
  } else if (request == 0xC018'6445 && get(0) == kHandle) {
    set(2, kPhysicalAddress);
  } else {
    return refuse(EINVAL);
  }
  return 0;
}

void FakeLinux::unload() {
  put(kManagerState, "unknown\n");
  remove("sys/bus/platform/devices/ff220000.vta");
  remove(kUio);
  remove(kDma);
}

int FakeLinux::open(const fs::path& path, int flags) {
  if (path.filename() == forbidden_file) return refuse(EACCES);
  const int descriptor = System::open(path, flags);
  file_names_[descriptor] = path.filename();
  if (path.filename() == "uio2") interrupts_read_ = interrupts;
  return descriptor;
}

ssize_t FakeLinux::read(int descriptor, std::span<std::byte> bytes) {
  EXPECT_EQ(file_names_[descriptor], "uio2");
  EXPECT_NE(interrupts_read_, interrupts) << "the read would block";
  if (bytes.size() != sizeof(int32_t)) return refuse(EINVAL);
  interrupts_read_ = interrupts;
  return sizeof(int32_t);
}

ssize_t FakeLinux::write(int descriptor, std::span<const std::byte> bytes) {
  const std::string& file = file_names_[descriptor];
  const std::string text(as_text(bytes));
  if (file == "uio2") {
    if (memory_ == kReserved) return refuse(EIO);
    if (bytes.size() != sizeof(int32_t)) return refuse(EINVAL);
    interrupt_is_masked_ = read_at<int32_t>(bytes, 0) == 0;
  } else if (file == "path") {
    // Like AMD's kernel, it does not pass a failure on.
    if (refuses_overlays || !fs::exists(path("lib/firmware") / text)) return std::ssize(bytes);
    ++overlays_applied;
    add_nodes();
    return System::write(descriptor, bytes);
  } else if (!maintain_cache(file == "sync_for_device", std::stoull(text, nullptr, 0))) {
    return refuse(EINVAL);
  }
  return std::ssize(bytes);
}

// As on ARM, a clean for the device or an invalidation for the processor takes every line that the range
// touches, and the other two pairs of file and direction do neither.
bool FakeLinux::maintain_cache(bool for_device, uint64_t command) {
  const auto offset = static_cast<int64_t>(command >> 32);
  const auto size = static_cast<int64_t>(command & 0xFFFF'FFF0);
  const uint64_t direction = command >> 2 & 3;
  if (offset + size > kMemoryBytes) return false;
  const int64_t begin = offset / kLineBytes * kLineBytes;
  const int64_t count = round_up(offset + size, kLineBytes) - begin;
  if (for_device && direction != 2 && !loses_uploads) {
    std::copy_n(&processor_view_[begin], count, &dram_behind_cache_.at(begin));
    uploaded_bytes += count;
  }
  if (!for_device && direction != 1 && !loses_downloads) {
    std::copy_n(&dram_behind_cache_.at(begin), count, &processor_view_[begin]);
  }
  return true;
}

int FakeLinux::poll(int /*descriptor*/, std::chrono::nanoseconds /*timeout*/) {
  if (interrupts_read_ == interrupts && run_a_while() && interrupt_is_wired && !interrupt_is_masked_) {
    interrupt_is_masked_ = true;
    ++interrupts;
  }
  return interrupts_read_ != interrupts ? 1 : 0;
}

int FakeLinux::mkdir(const fs::path& path) {
  const int result = System::mkdir(path);
  if (result == 0) write_file(path / "path", "");
  return result;
}

int FakeLinux::rmdir(const fs::path& path) {
  if (fs::remove(path / "path")) unload();
  return System::rmdir(path);
}

uint32_t FakeLinux::load(const volatile uint32_t* word) {
  ++register_accesses;
  return read_register(offset_of(word), /*driver_polls=*/memory_ == kReserved);
}

void FakeLinux::store(volatile uint32_t* word, uint32_t value) {
  ++register_accesses;
  write_register(offset_of(word), value);
}

}  // namespace vtakit
