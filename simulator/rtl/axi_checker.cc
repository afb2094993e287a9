#include "simulator/rtl/axi_checker.h"

#include <cstring>
#include <utility>

#include "hardware/isa/microarchitecture.h"
#include "support/error.h"

namespace vtakit::rtl {
namespace {

constexpr int kIncrementing = 1;

void expect(bool kept, const char* channel, const char* rule) {
  require(kept, "the RTL broke an AXI rule on {}: {}", channel, rule);
}

}  // namespace

AxiChecker::AxiChecker(const Config& config)
    : beat_bytes_(config.bus_bytes()),
      max_beats_(config.burst_beats()),
      max_outstanding_(config.outstanding_bursts()) {}

void AxiChecker::observe(const MasterOutputs& master, const MasterInputs& slave) {
  if (master.ar.valid || refused_ar_.valid) check_address("AR", master.ar, slave.ar_ready, refused_ar_);
  if (master.aw.valid || refused_aw_.valid) check_address("AW", master.aw, slave.aw_ready, refused_aw_);
  if (master.w_valid || refused_w_.w_valid) check_write_data(master, slave.w_ready);

  if (master.ar.valid && slave.ar_ready) ++reads_;
  if (master.aw.valid && slave.aw_ready) {
    ++writes_;
    announced_.push_back(master.aw.length + 1);
  }
  if (slave.r_valid && master.r_ready && slave.r_last) --reads_;
  if (slave.b_valid && master.b_ready) --writes_;
  expect(reads_ <= max_outstanding_, "AR", "too many bursts are outstanding");
  expect(writes_ <= max_outstanding_, "AW", "too many bursts are outstanding");

  if (announced_.empty()) return;
  if (sent_.empty()) return expect(beats_so_far_ < announced_.front(), "W", "WLAST is missing");
  expect(sent_.front() == announced_.front(), "W", "WLAST is not on the burst's last beat");
  sent_.pop_front();
  announced_.pop_front();
}

void AxiChecker::check_address(const char* channel, const AddressPins& pins, bool ready,
                               AddressPins& refused) const {
  expect(!refused.valid || pins == refused, channel, "a request changed before it was taken");
  const int beats = pins.length + 1;
  expect(pins.burst == kIncrementing && 1 << pins.size == beat_bytes_ && pins.address % beat_bytes_ == 0,
         channel, "a burst is not incrementing, full width and aligned");
  expect(beats <= max_beats_, channel, "a burst is longer than LOG_BURST_BEATS allows");
  expect(pins.address % kPageBytes + int64_t{beats} * beat_bytes_ <= kPageBytes, channel,
         "a burst crosses 4 KiB");
  refused = ready ? AddressPins{} : pins;
}

void AxiChecker::check_write_data(const MasterOutputs& master, bool ready) {
  if (refused_w_.w_valid) {
    expect(master.w_valid && master.w_last == refused_w_.w_last && master.w_strobe == refused_w_.w_strobe &&
               std::memcmp(master.w_data, refused_w_.w_data, beat_bytes_) == 0,
           "W", "a beat changed before it was taken");
  }
  if (!ready) {
    refused_w_ = master;
    return;
  }
  refused_w_.w_valid = false;
  ++beats_so_far_;
  if (master.w_last) sent_.push_back(std::exchange(beats_so_far_, 0));
}

}  // namespace vtakit::rtl
