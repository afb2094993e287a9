// The second operands of an epilogue's passes, as the hardware gets them: immediates, ACC rows or elements of
// SCALE.
#pragma once

#include "compiler/vta/lower/strategies.h"
#include "compiler/vta/schedule/schedule.h"

namespace vtakit::accel {

// Neighbouring outputs along an axis that share their operands.
struct Region {
  Span outputs;
  Span taps;
  int64_t counted_taps = 0;
};

// Varying by neither region nor channel, and small enough, an operand is an immediate.
struct OperandTable {
  bool in_scale = false;  // for a fused pass
  bool by_region = false;
  bool by_channel = false;
  std::optional<int32_t> immediate;
  int64_t width = 0;  // the pass's operands, which lie in consecutive rows
  std::vector<std::vector<int32_t>>
      values;  // [(row region * column regions + column region) * width + i][channel]

  // ACC rows for a tile of so many regions and channel blocks.
  int64_t rows(int64_t regions, int64_t blocks) const {
    return immediate || in_scale ? 0 : (by_region ? regions : 1) * (by_channel ? blocks : 1) * width;
  }
};

// For one pair of a row phase and a column phase.
struct Parameters {
  std::vector<Region> rows;
  std::vector<Region> columns;
  std::vector<OperandTable> tables;  // for each pass
};

// [plane][kernel tap][output channel]: what the tap adds when its inputs are all at their zero point. The
// array multiplies stored bytes, so a pass takes this off again.
using ZeroPointSums = std::array<std::vector<int32_t>, 2>;
ZeroPointSums zero_point_sums(const Stencil& stencil);

Parameters tabulate(const LayerPlan& plan, const ZeroPointSums& zero_point_sums, const Axis& rows,
                    const Axis& columns, Padding padding);

}  // namespace vtakit::accel
