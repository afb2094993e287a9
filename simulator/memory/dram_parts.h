// The memory that each value of the key DRAM stands for: one rank, 32 bits wide.
#pragma once

#include <optional>

#include "hardware/config/config.h"

namespace vtakit {

// A column command moves eight words, in four clocks.
inline constexpr int kDramAccessBytes = 32;
inline constexpr int kDramAccessClocks = 4;
inline constexpr int kDramRowBytes = 4096;

// Times are in picoseconds, under JEDEC's names.
struct DramPart {
  int banks;
  int t_ck;    // the clock's period
  int t_aa;    // from a read command to its data
  int t_rcd;   // from opening a row to a column command
  int t_rp;    // closing a row
  int t_ras;   // the least time that a row stays open
  int t_wr;    // from a write's data to closing its row
  int t_wtr;   // from a write's data to a read command
  int t_rfc;   // a refresh
  int t_refi;  // from one refresh to the next
};

// JESD79-3's DDR3-1600K, as two x16 chips of 4 Gb.
inline constexpr DramPart kDdr3{.banks = 8,
                                .t_ck = 1'250,
                                .t_aa = 13'750,
                                .t_rcd = 13'750,
                                .t_rp = 13'750,
                                .t_ras = 35'000,
                                .t_wr = 15'000,
                                .t_wtr = 7'500,
                                .t_rfc = 260'000,
                                .t_refi = 7'800'000};

// JESD79-4's DDR4-2400T, as four x8 chips of 8 Gb.
inline constexpr DramPart kDdr4{.banks = 16,
                                .t_ck = 833,
                                .t_aa = 14'160,
                                .t_rcd = 14'160,
                                .t_rp = 14'160,
                                .t_ras = 32'000,
                                .t_wr = 15'000,
                                .t_wtr = 7'500,
                                .t_rfc = 350'000,
                                .t_refi = 7'800'000};

// The ideal memory has none.
constexpr std::optional<DramPart> dram_part(DramKind kind) {
  switch (kind) {
    case DramKind::kDdr3: return kDdr3;
    case DramKind::kDdr4: return kDdr4;
    case DramKind::kIdeal: break;
  }
  return std::nullopt;
}

}  // namespace vtakit
