#include "simulator/rtl/dram.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "simulator/memory/dram_timing.h"

namespace vtakit::rtl {
namespace {

constexpr uint8_t kOkay = 0;
constexpr uint8_t kDecodeError = 3;

}  // namespace

Dram::Dram(const Config& config) : config_(config), beat_bytes_(config.bus_bytes()) { start_launch(); }

Dram::~Dram() = default;

void Dram::start_launch() { timing_ = std::make_unique<DramTiming>(config_); }

void Dram::set_stalls(const BusStalls& stalls) {
  stall_percent_ = stalls.percent;
  random_.seed(stalls.seed);
}

std::span<std::byte> Dram::bytes_at(uint64_t address) const {
  const auto after = mappings_.upper_bound(address);
  if (after == mappings_.begin()) return {};
  const auto& [start, bytes] = *std::prev(after);
  return bytes.subspan(std::min<uint64_t>(address - start, bytes.size()));
}

void Dram::tick(const MasterOutputs& master, MasterInputs& pins) {
  tick_reads(master, pins);
  tick_writes(master, pins);
  ++cycle_;
}

void Dram::tick_reads(const MasterOutputs& master, MasterInputs& pins) {
  if (master.ar.valid && pins.ar_ready) {
    const std::span<const std::byte> bytes = bytes_at(master.ar.address);
    const int beats = master.ar.length + 1;
    reads_.push_back({bytes, !bytes.empty(), beats, timing_->read(cycle_, master.ar.address, beats)});
  }
  pins.ar_ready = !stalls();

  if (pins.r_valid && !master.r_ready) return;
  pins.r_valid = !reads_.empty() && reads_.front().due <= cycle_ + 1 && !stalls();
  if (!pins.r_valid) return;

  Read& read = reads_.front();
  const size_t present = std::min(beat_bytes_, read.bytes.size());
  std::copy_n(read.bytes.begin(), present, pins.r_data);
  read.bytes = read.bytes.subspan(present);
  pins.r_response = read.mapped ? kOkay : kDecodeError;
  pins.r_last = --read.beats_left == 0;
  if (pins.r_last) reads_.pop_front();
}

void Dram::tick_writes(const MasterOutputs& master, MasterInputs& pins) {
  if (master.aw.valid && pins.aw_ready) {
    const int beats = master.aw.length + 1;
    writes_.push_back({master.aw.address, beats, timing_->write(cycle_, master.aw.address, beats)});
  }
  pins.aw_ready = !stalls();

  if (master.w_valid && pins.w_ready) {
    Write& write = writes_[writes_received_];
    WriteBeat& beat = hidden_beats_.emplace_back(WriteBeat{master.w_strobe, --write.beats_left == 0});
    std::memcpy(beat.data, master.w_data, sizeof beat.data);
    write.due = std::max(write.due, cycle_ + config_.dram_latency);
    if (beat.last) ++writes_received_;
  }
  pins.w_ready = writes_received_ < writes_.size() && !stalls();

  if (pins.b_valid && !master.b_ready) return;
  pins.b_valid = writes_received_ > 0 && writes_.front().due <= cycle_ + 1 && !stalls();
  if (!pins.b_valid) return;

  pins.b_response = bytes_at(writes_.front().address).empty() ? kDecodeError : kOkay;
  commit(writes_.front());
  writes_.pop_front();
  --writes_received_;
}

void Dram::commit(const Write& write) {
  const std::span<std::byte> bytes = bytes_at(write.address);
  for (size_t at = 0;; hidden_beats_.pop_front()) {
    const WriteBeat& beat = hidden_beats_.front();
    for (size_t lane = 0; lane < beat_bytes_; ++lane, ++at) {
      if ((beat.strobe >> lane & 1) != 0 && at < bytes.size()) bytes[at] = beat.data[lane];
    }
    bytes_written_ += std::popcount(beat.strobe);
    if (beat.last) return hidden_beats_.pop_front();
  }
}

}  // namespace vtakit::rtl
