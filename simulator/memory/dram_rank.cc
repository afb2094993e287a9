#include "simulator/memory/dram_rank.h"

#include <algorithm>

#include "hardware/isa/microarchitecture.h"
#include "support/integers.h"

namespace vtakit {
namespace {

// A burst then lies in one row, and its time does not depend on the page at which its launch's window starts.
static_assert(kDramRowBytes == kPageBytes);

constexpr int kReadToWriteClocks = 2;

}  // namespace

DramRank::DramRank(const DramPart& part, const Config& config)
    : clock_mhz_(config.clock_mhz),
      beat_bytes_(config.bus_bytes()),
      access_picoseconds_(int64_t{kDramAccessClocks} * part.t_ck),
      open_cycles_(to_cycles(part.t_rcd)),
      close_cycles_(to_cycles(part.t_rp)),
      least_open_cycles_(to_cycles(part.t_ras)),
      write_recovery_cycles_(to_cycles(part.t_wr)),
      write_to_read_cycles_(to_cycles(part.t_wtr + part.t_aa)),
      read_to_write_cycles_(to_cycles(int64_t{kReadToWriteClocks} * part.t_ck)),
      refresh_cycles_(to_cycles(part.t_rp + part.t_rfc)),
      refresh_interval_cycles_(to_cycles(part.t_refi)),
      banks_(part.banks) {}

int64_t DramRank::to_cycles(int64_t picoseconds) const {
  return ceil_div(picoseconds * clock_mhz_, 1'000'000);
}

int64_t DramRank::data_cycles(const DramBurst& burst) const {
  const int64_t skipped_bytes = burst.address % kDramAccessBytes / beat_bytes_ * beat_bytes_;
  const int64_t accesses = ceil_div(skipped_bytes + burst.beats * beat_bytes_, kDramAccessBytes);
  return std::max(burst.beats, to_cycles(accesses * access_picoseconds_));
}

int64_t DramRank::transfer(const DramBurst& burst, int64_t cycles) {
  refresh_before(burst.cycle);
  const uint64_t row = burst.address / kDramRowBytes;
  Bank& bank = banks_[row % banks_.size()];
  if (was_writing_ == !burst.is_write)
    pins_free_ += burst.is_write ? read_to_write_cycles_ : write_to_read_cycles_;
  was_writing_ = burst.is_write;

  pins_free_ = std::max(pins_free_, open(bank, row, burst.cycle)) + cycles;
  bank.next_row_command =
      std::max(bank.next_row_command, pins_free_ + (burst.is_write ? write_recovery_cycles_ : 0));
  return pins_free_;
}

// A refresh waits for the burst that it interrupts, and closes every row. A launch may start anywhere between
// two of them, so it is taken to start halfway.
void DramRank::refresh_before(int64_t cycle) {
  if (!next_refresh_) next_refresh_ = cycle + refresh_interval_cycles_ / 2;
  for (int64_t& due = *next_refresh_; due <= std::max(cycle, pins_free_); due += refresh_interval_cycles_) {
    // Of those that fall in an idle time, only the last can delay the burst.
    if (pins_free_ <= due && due < cycle)
      due += (cycle - due) / refresh_interval_cycles_ * refresh_interval_cycles_;
    pins_free_ = std::max(pins_free_, due) + refresh_cycles_;
    std::ranges::fill(banks_, Bank{.next_row_command = pins_free_});
    was_writing_.reset();
  }
}

// A bank starts on its next row as soon as it is asked, while others move data.
int64_t DramRank::open(Bank& bank, uint64_t row, int64_t cycle) const {
  if (bank.open_row == row) return cycle;
  const int64_t opening = std::max(cycle, bank.next_row_command) + (bank.open_row ? close_cycles_ : 0);
  bank = {row, opening + least_open_cycles_};
  return opening + open_cycles_;
}

}  // namespace vtakit
