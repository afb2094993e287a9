// The memory's times, worked out by hand from the manual's table.
#include "simulator/memory/dram_timing.h"

#include <gtest/gtest.h>

#include <cmath>

namespace vtakit {
namespace {

constexpr int kLatency = 10;
constexpr uint64_t kRow = 4096;

// A cycle is a nanosecond, and a beat takes 5 on the chips' pins.
constexpr Config kDdr3AtOneGigahertz{.dram_latency = kLatency, .clock_mhz = 1000, .dram = DramKind::kDdr3};

// From the address of a read of one beat to its data, less what an open row on idle pins would take.
int64_t read_delay(DramTiming& dram, int64_t cycle, uint64_t address) {
  return dram.read(cycle, address, 1) - cycle - (5 - 1) - kLatency;
}

// Reads consecutive bursts, all asked for at once.
double stream_bytes_per_cycle(const Config& config) {
  constexpr int kBursts = 20'000;
  const int64_t burst_bytes = int64_t{16} * config.bus_bytes();
  DramTiming dram(config);
  int64_t last = 0;
  for (int burst = 0; burst < kBursts; ++burst) last = dram.read(0, burst * burst_bytes, 16);
  return 1.0 * kBursts * burst_bytes / last;
}

TEST(DramTiming, AnIdealMemoryReadsAndWritesAtOnceAtAnyAddress) {
  DramTiming dram({.dram_latency = kLatency});
  EXPECT_EQ(dram.read(5, 0, 16), 5 + kLatency);
  EXPECT_EQ(dram.write(5, 8 * kRow, 16), 5 + 16 + kLatency);
  EXPECT_EQ(dram.read(6, 16 * kRow, 16), 5 + 16 + kLatency);
}

TEST(DramTiming, ARowCostsItsOpeningAndTheClosingOfItsBanksLast) {
  DramTiming dram(kDdr3AtOneGigahertz);
  EXPECT_EQ(read_delay(dram, 0, 0), 14);
  EXPECT_EQ(read_delay(dram, 100, kRow), 14);
  EXPECT_EQ(read_delay(dram, 200, kRow - 8), 0);
  EXPECT_EQ(read_delay(dram, 300, 8 * kRow), 14 + 14);
  EXPECT_EQ(read_delay(dram, 400, kRow), 0);
}

TEST(DramTiming, Ddr4HasSixteenBanks) {
  DramTiming dram({.clock_mhz = 1000, .dram = DramKind::kDdr4});
  const int64_t idle_bank = dram.read(0, 0, 1);
  EXPECT_EQ(dram.read(100, 8 * kRow, 1) - 100, idle_bank);
  EXPECT_EQ(dram.read(200, 16 * kRow, 1) - 200, idle_bank + 15);
}

TEST(DramTiming, BanksOpenSideBySideButOneBankChangesRowsOncePerRowCycle) {
  const auto gap = [](uint64_t second_address) {
    DramTiming dram(kDdr3AtOneGigahertz);
    const int64_t first = dram.read(0, 0, 1);
    return dram.read(1, second_address, 1) - first;
  };
  EXPECT_EQ(gap(kRow), 5);
  EXPECT_EQ(gap(8 * kRow), 35 + 14);
}

TEST(DramTiming, ThePinsTurnAroundBetweenReadsAndWrites) {
  DramTiming dram(kDdr3AtOneGigahertz);
  dram.read(0, 0, 1);
  dram.read(100, 0, 1);
  EXPECT_EQ(dram.write(100, 0, 1), 105 + 3 + 5 + kLatency);
  EXPECT_EQ(read_delay(dram, 113, 0), 22);
}

TEST(DramTiming, AWrittenRowClosesOnlyAfterItsRecovery) {
  DramTiming dram(kDdr3AtOneGigahertz);
  dram.write(0, 0, 1);
  dram.write(100, 0, 1);
  EXPECT_EQ(read_delay(dram, 105, 8 * kRow), 15 + 14 + 14);
}

TEST(DramTiming, ARefreshHoldsUpAReadAndClosesItsRowHoweverLongTheMemoryWasIdle) {
  for (const int64_t refresh : {int64_t{3900}, 3900 + 7800 * int64_t{1'000'000'000}}) {
    DramTiming dram(kDdr3AtOneGigahertz);
    dram.read(0, 0, 1);
    EXPECT_EQ(read_delay(dram, refresh + 100, 0), 274 - 100 + 14);
    EXPECT_EQ(read_delay(dram, refresh + 7799, 0), 0);
  }
}

TEST(DramTiming, AStreamGetsTheSlowerOfTheBusAndThePinsLessRefresh) {
  EXPECT_NEAR(stream_bytes_per_cycle({.dram = DramKind::kDdr3}), 8 * (1 - 288.0 / 7800), 0.02);
  EXPECT_NEAR(stream_bytes_per_cycle({.log_bus_width = 9, .clock_mhz = 1000, .dram = DramKind::kDdr3}),
              6.4 * (1 - 288.0 / 7800), 0.02);
  EXPECT_NEAR(stream_bytes_per_cycle({.log_bus_width = 9, .clock_mhz = 1000, .dram = DramKind::kDdr4}),
              1024 / std::ceil(1024 / 9.6) * (1 - 378.0 / 7800), 0.02);
}

TEST(DramTiming, OtherMastersTakeTheirShareOfAStream) {
  for (const DramKind kind : {DramKind::kIdeal, DramKind::kDdr3, DramKind::kDdr4}) {
    for (const int percent : {1, 30, 90}) {
      EXPECT_NEAR(stream_bytes_per_cycle({.dram = kind, .dram_contention = percent}) /
                      stream_bytes_per_cycle({.dram = kind}),
                  1 - percent / 100.0, 0.001);
    }
  }
}

TEST(DramTiming, TheDescriptionGivesThePeakAndWhoSharesIt) {
  EXPECT_EQ(describe_dram({}), "ideal, 0.8 GB/s each way");
  EXPECT_EQ(
      describe_dram({.log_bus_width = 9, .clock_mhz = 250, .dram = DramKind::kDdr4, .dram_contention = 25}),
      "ddr4, 7.2 GB/s for reads and writes together after other masters take 25%");
}

}  // namespace
}  // namespace vtakit
