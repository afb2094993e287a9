// A test double for the kernel of a Zynq or a DE10-Nano. Its /sys and /dev are plain files in a scratch
// folder, which the driver really opens, locks and maps; the calls that a kernel driver would answer are
// overridden.
#pragma once

#include <optional>

#include "driver/uio/system.h"
#include "test_board.h"

namespace vtakit {

class FakeLinux : public TestBoard, public uio::System {
 public:
  // With kMaintained the mapping stands for a cache that holds every line for ever, and DRAM lies behind it.
  // With kReserved the node also has no interrupt. kZocl is a stock image, which has only XRT's allocator.
  enum Memory : uint8_t { kCoherent, kMaintained, kReserved, kZocl };

  static constexpr uint64_t kPhysicalAddress = 0x1E00'0000;
  static constexpr uint64_t kDmaOffset = 0x8000'0000;
  static constexpr int64_t kMemoryBytes = 1 << 20;
  inline static const std::string kUio = "sys/class/uio/uio2/";
  inline static const std::string kDma = "sys/class/u-dma-buf/vta-dma/";
  inline static const std::string kManagerState = "sys/class/fpga_manager/fpga0/state";
  inline static const std::string kOverlays = "sys/kernel/config/device-tree/overlays";

  // Starts with the overlay applied.
  explicit FakeLinux(Memory memory);

  using TestBoard::open;
  std::unique_ptr<Platform> open_platform() override;

  void put(const std::string& file, std::string_view text) { write_file(path(file), text); }
  void put_property(const std::string& name, uint64_t value, int cells = 1);
  void remove(const std::string& file) { std::filesystem::remove_all(path(file)); }
  // As at boot: the FPGA is blank, and the overlay's nodes are missing.
  void unload();

  std::filesystem::path overlay;  // for open_platform() to load
  std::string forbidden_file;     // by its name
  bool interrupt_is_wired = true;
  bool refuses_overlays = false;
  int interrupts = 0;
  int register_accesses = 0;
  int overlays_applied = 0;

  int open(const std::filesystem::path& path, int flags) override;
  ssize_t read(int descriptor, std::span<std::byte> bytes) override;
  ssize_t write(int descriptor, std::span<const std::byte> bytes) override;
  int poll(int descriptor, std::chrono::nanoseconds timeout) override;
  int ioctl(int descriptor, unsigned long request, void* argument) override;
  int mkdir(const std::filesystem::path& path) override;
  int rmdir(const std::filesystem::path& path) override;
  uint32_t load(const volatile uint32_t* word) override;
  void store(volatile uint32_t* word, uint32_t value) override;

 private:
  void add_nodes();
  void add_zocl();
  bool maintain_cache(bool for_device, uint64_t command);

  Memory memory_;
  uio::System plain_system_;
  std::optional<uio::File> memory_file_;
  std::span<std::byte> processor_view_;
  Bytes dram_behind_cache_;
  std::map<int, std::string> file_names_;
  bool interrupt_is_masked_ = false;
  int interrupts_read_ = 0;
};

}  // namespace vtakit
