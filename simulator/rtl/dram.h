// The memory behind the accelerator's AXI4 master. Reads and writes each move up to one beat a cycle. A burst
// is answered when DramTiming says, and a write no sooner than DRAM_LATENCY cycles after its last beat. No
// read sees a write before its response.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <random>
#include <span>
#include <vector>

#include "hardware/config/config.h"
#include "simulator/rtl/bridge/bridge.h"

namespace vtakit {
class DramTiming;
}  // namespace vtakit

namespace vtakit::rtl {

struct BusStalls {
  int percent = 0;  // the chance that a channel withholds VALID or READY in a cycle
  uint64_t seed = 0;
};

class Dram {
 public:
  explicit Dram(const Config& config);
  ~Dram();

  // Forgets open rows and past refreshes, so that a launch's cycles do not depend on what came before it.
  void start_launch();

  void set_stalls(const BusStalls& stalls);

  // A burst that starts outside every mapping gets an error response.
  void map(uint64_t address, std::span<std::byte> bytes) { mappings_[address] = bytes; }
  void unmap(uint64_t address) { mappings_.erase(address); }

  // Of all writes that have had their response.
  int64_t bytes_written() const { return bytes_written_; }

  // Takes the pins as they stand at a clock edge, and changes its own for the next cycle.
  void tick(const MasterOutputs& master, MasterInputs& pins);

 private:
  struct Read {
    std::span<const std::byte> bytes;
    bool mapped;
    int beats_left;
    int64_t due;
  };
  struct Write {
    uint64_t address;
    int beats_left;
    int64_t due;
  };
  struct WriteBeat {
    uint64_t strobe;
    bool last;
    std::byte data[kMaxBeatBytes];
  };

  void tick_reads(const MasterOutputs& master, MasterInputs& pins);
  void tick_writes(const MasterOutputs& master, MasterInputs& pins);
  void commit(const Write& write);
  // From `address` to the end of its mapping.
  std::span<std::byte> bytes_at(uint64_t address) const;
  bool stalls() { return stall_percent_ > 0 && random_() % 100 < stall_percent_; }

  Config config_;
  size_t beat_bytes_;
  std::unique_ptr<DramTiming> timing_;
  int stall_percent_ = 0;
  std::minstd_rand random_;
  std::map<uint64_t, std::span<std::byte>> mappings_;

  int64_t cycle_ = 0;
  int64_t bytes_written_ = 0;
  std::deque<Read> reads_;
  std::deque<Write> writes_;
  size_t writes_received_ = 0;  // The first so many have all their beats.
  std::deque<WriteBeat> hidden_beats_;
};

}  // namespace vtakit::rtl
