#include "simulator/memory/dram_timing.h"

#include <fmt/format.h>

#include <algorithm>

namespace vtakit {

DramTiming::DramTiming(const Config& config)
    : latency_(config.dram_latency), own_percent_(100 - config.dram_contention) {
  if (const auto part = dram_part(config.dram)) rank_.emplace(*part, config);
}

int64_t DramTiming::transfer(const DramBurst& burst) {
  if (rank_) return rank_->transfer(burst, with_contention(rank_->data_cycles(burst)));
  int64_t& free = ideal_free_[burst.is_write ? 1 : 0];
  free = std::max(free, burst.cycle) + with_contention(burst.beats);
  return free;
}

int64_t DramTiming::with_contention(int64_t cycles) {
  if (own_percent_ == 100) return cycles;
  const int64_t hundredths = 100 * cycles + carried_;
  carried_ = hundredths % own_percent_;
  return hundredths / own_percent_;
}

double dram_bytes_per_cycle(const Config& config) {
  double peak = config.bus_bytes();
  if (const auto part = dram_part(config.dram))
    peak = std::min(peak, 1e6 * kDramAccessBytes / (kDramAccessClocks * part->t_ck) / config.clock_mhz);
  return peak * (100 - config.dram_contention) / 100;
}

std::string describe_dram(const Config& config) {
  std::string text =
      fmt::format("{}, {:.1f} GB/s {}", kDramKindNames[static_cast<size_t>(config.dram)],
                  1e-3 * dram_bytes_per_cycle(config) * config.clock_mhz,
                  config.dram == DramKind::kIdeal ? "each way" : "for reads and writes together");
  if (config.dram_contention > 0)
    text += fmt::format(" after other masters take {}%", config.dram_contention);
  return text;
}

}  // namespace vtakit
