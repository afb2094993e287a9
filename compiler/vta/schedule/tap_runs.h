// Along one axis, how a chunk's taps and a tile's outputs are divided among Gemms.
#pragma once

#include "compiler/vta/schedule/tile_program.h"

namespace vtakit::accel {

// One side of a Gemm.
struct TapRun {
  GemmAxis axis;
  int64_t region = 0;
  // Whether it has the first and the last of its outputs' taps. Only runs by region know.
  bool is_first = false;
  bool is_last = false;
};

struct ChunkAxis {
  const Axis& axis;
  Span outputs;
  Span taps;
  Padding padding = Padding::kSkip;
  int64_t most_taps = 1;  // in one Gemm

  // The input positions to load.
  Slice inputs() const;

  // Each tap is in one run, with all the outputs that it reaches, which takes the fewest micro-ops. Runs that
  // reach all outputs come first, since only they can start the sums.
  std::vector<TapRun> runs_by_tap() const;

  // Each region's outputs take all their taps together, so that its last run can finish them. The largest
  // region comes last, which leaves the next tile's loads the most time.
  std::vector<TapRun> runs_by_region(const std::vector<Region>& regions) const;
};

}  // namespace vtakit::accel
