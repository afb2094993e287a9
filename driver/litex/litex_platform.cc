#include "driver/litex/litex_platform.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "driver/litex/bridge.h"
#include "driver/range_allocator.h"
#include "hardware/isa/microarchitecture.h"
#include "support/error.h"
#include "support/integers.h"
#include "support/pages.h"
#include "support/text.h"

namespace vtakit::litex {
namespace {

using namespace std::chrono_literals;

constexpr uint16_t kUsualPort = 1234;
constexpr int64_t kWordBytes = sizeof(uint32_t);
constexpr auto kPollingPause = 1ms;

class BridgePort : public RegisterPort {
 public:
  explicit BridgePort(Bridge& bridge) : bridge_(bridge) {}

  uint32_t read(Register address) override { return bridge_.read(on_bus(address)); }
  void write(Register address, uint32_t value) override { bridge_.write(on_bus(address), value); }

  // By the accelerator's own count, since the host's clock says nothing of a simulated one.
  void wait_for_interrupt(int64_t cycles) override {
    constexpr Register kCycles = Register::kCounters + 2 * kCycleCounter;
    for (std::optional<uint32_t> start; (read(Register::kStatus) >> kStatusRunning & 1) != 0;) {
      const uint32_t now = read(kCycles);
      if (start && (now == *start || now - *start >= cycles)) return;
      start = start.value_or(now);
      std::this_thread::sleep_for(kPollingPause);
    }
  }

 private:
  static uint32_t on_bus(Register address) { return kAcceleratorAddress + static_cast<uint32_t>(address); }

  Bridge& bridge_;
};

// The board's DRAM, at offsets from its start, which are also the accelerator's addresses.
class BoardDram {
 public:
  explicit BoardDram(Bridge& bridge)
      : bridge_(bridge), size_bytes_(bridge.read(kDramBytesAddress)), parts_(0, size_bytes_, kPageBytes) {
    require(size_bytes_ > 0,
            "the board's DRAM has not been started since the bitstream was loaded; run 'make serve' again");
  }

  int64_t size_bytes() const { return size_bytes_; }

  // The part is zero.
  int64_t take(int64_t size_bytes) {
    const std::optional<int64_t> offset = parts_.take(size_bytes);
    if (!offset) {
      fail("cannot allocate {} of DMA memory: the board has {}, of which {} is in use",
           format_bytes(size_bytes), format_bytes(size_bytes_), format_bytes(parts_.taken_bytes()));
    }
    bridge_.write(kClearStartAddress, static_cast<uint32_t>(*offset));
    bridge_.write(kClearBytesAddress, static_cast<uint32_t>(round_up(size_bytes, kPageBytes)));
    await_clearing();
    return *offset;
  }
  void give_back(int64_t offset) { parts_.give_back(offset); }

  void read(int64_t offset, std::span<std::byte> bytes) {
    std::vector<uint32_t> words = words_around(offset, bytes.size());
    bridge_.read(word_address(offset), words);
    std::ranges::copy(std::as_bytes(std::span(words)).subspan(offset % kWordBytes, bytes.size()),
                      bytes.begin());
  }

  // The bridge writes whole words, so the rest of the first and of the last is read first.
  void write(int64_t offset, std::span<const std::byte> bytes) {
    std::vector<uint32_t> words = words_around(offset, bytes.size());
    const int64_t end = offset + std::ssize(bytes);
    if (offset % kWordBytes != 0) words.front() = bridge_.read(word_address(offset));
    if (end % kWordBytes != 0) words.back() = bridge_.read(word_address(end));
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(words)).begin() + offset % kWordBytes);
    bridge_.write(word_address(offset), words);
  }

 private:
  // A simulated DRAM may spend several polls on one refresh.
  void await_clearing() {
    constexpr int kMaxPollsWithoutProgress = 1000;
    int idle_polls = 0;
    for (uint32_t left = bridge_.read(kClearWordsLeftAddress); left != 0;) {
      std::this_thread::sleep_for(kPollingPause);
      const uint32_t before = std::exchange(left, bridge_.read(kClearWordsLeftAddress));
      idle_polls = left == before ? idle_polls + 1 : 0;
      require(idle_polls < kMaxPollsWithoutProgress,
              "the board's DRAM does not answer; reload its bitstream");
    }
  }

  static uint32_t word_address(int64_t offset) { return kDramAddress + offset / kWordBytes * kWordBytes; }
  static std::vector<uint32_t> words_around(int64_t offset, size_t size_bytes) {
    return std::vector<uint32_t>(
        ceil_div(offset % kWordBytes + static_cast<int64_t>(size_bytes), kWordBytes));
  }

  Bridge& bridge_;
  int64_t size_bytes_;
  RangeAllocator parts_;
};

// A copy in the host's memory, and one on the board.
class BoardBuffer : public BusBuffer {
 public:
  BoardBuffer(BoardDram& dram, int64_t size_bytes)
      : dram_(dram), copy_(size_bytes), offset_(dram.take(size_bytes)) {}
  ~BoardBuffer() override { dram_.give_back(offset_); }

  std::span<std::byte> bytes() override { return copy_.bytes(); }
  uint64_t bus_address() const override { return offset_; }

  void sync(Sync direction, int64_t offset_bytes, int64_t size_bytes) override {
    const std::span<std::byte> range = bytes().subspan(offset_bytes, size_bytes);
    if (direction == Sync::kToDevice) return dram_.write(offset_ + offset_bytes, range);
    dram_.read(offset_ + offset_bytes, range);
  }

 private:
  BoardDram& dram_;
  Pages copy_;
  int64_t offset_;
};

class LitexPlatform : public Platform {
 public:
  explicit LitexPlatform(uint16_t port) : bridge_(port), port_(bridge_) {}

  std::string location() const override { return "LiteX's bridge at " + bridge_.location(); }
  bool has_real_clock() override { return bridge_.read(kIsSimulatedAddress) == 0; }
  RegisterPort& registers() override { return port_; }

  DmaMemory memory() override {
    return {format_bytes(dram().size_bytes()) + " of the board's DRAM", dram().size_bytes()};
  }
  std::unique_ptr<BusBuffer> allocate(int64_t size_bytes) override {
    return std::make_unique<BoardBuffer>(dram(), size_bytes);
  }

 private:
  // Opened late, so that nothing is written to a design that is not ours.
  BoardDram& dram() { return dram_ ? *dram_ : dram_.emplace(bridge_); }

  Bridge bridge_;
  BridgePort port_;
  std::optional<BoardDram> dram_;
};

}  // namespace

std::unique_ptr<Platform> open_platform(std::string_view port) {
  uint16_t number = kUsualPort;
  const auto [end, error] = std::from_chars(port.begin(), port.end(), number);
  require(
      port.empty() || (error == std::errc() && end == port.end() && number != 0),
      "'{0}' is no port from 1 to 65535. The bridge must be on this machine; for another, give the device as "
      "'ssh://HOST?device=litex'",
      port);
  return std::make_unique<LitexPlatform>(number);
}

}  // namespace vtakit::litex
