// When a rank of DDR chips can move each burst, behind a controller that keeps their order and leaves rows
// open.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "simulator/memory/dram_parts.h"

namespace vtakit {

struct DramBurst {
  int64_t cycle;     // in which its address is on the bus
  uint64_t address;  // of its first beat
  int64_t beats;
  bool is_write;
};

// Times are in the accelerator's cycles. Consecutive rows lie in consecutive banks.
class DramRank {
 public:
  DramRank(const DramPart& part, const Config& config);

  // What the burst's data takes on the bus, or on the chips' pins if they are slower.
  int64_t data_cycles(const DramBurst& burst) const;

  // Gives the burst the pins for so many cycles, as soon as it can have them. Returns the cycle after those.
  int64_t transfer(const DramBurst& burst, int64_t cycles);

 private:
  struct Bank {
    std::optional<uint64_t> open_row;
    int64_t next_row_command =
        0;  // the first cycle in which it may close its row, or open one if it has none
  };

  int64_t to_cycles(int64_t picoseconds) const;
  void refresh_before(int64_t cycle);
  // Returns the first cycle in which the row can move data.
  int64_t open(Bank& bank, uint64_t row, int64_t cycle) const;

  int64_t clock_mhz_;
  int64_t beat_bytes_;
  int64_t access_picoseconds_;
  int64_t open_cycles_;
  int64_t close_cycles_;
  int64_t least_open_cycles_;
  int64_t write_recovery_cycles_;
  int64_t write_to_read_cycles_;
  int64_t read_to_write_cycles_;
  int64_t refresh_cycles_;
  int64_t refresh_interval_cycles_;

  std::vector<Bank> banks_;
  int64_t pins_free_ = 0;
  std::optional<bool> was_writing_;  // empty until a burst follows the start or a refresh
  std::optional<int64_t> next_refresh_;
};

}  // namespace vtakit
