// Applies a RowPlan to tiles of whole rows. What it needs beside the tile lies at the end of each buffer.
#pragma once

#include "compiler/vta/lower/rows/row_plan.h"
#include "compiler/vta/schedule/accumulator.h"

namespace vtakit::accel {

// For a tile of so many pixels. All is zero for a layer without a RowPlan.
struct RowDemand {
  int64_t inputs = 0;  // in buffer elements
  int64_t weights = 0;
  int64_t sums = 0;
  int64_t micro_ops = 0;
};
RowDemand row_demand(const Workload& workload, int64_t pixels);

// An estimate of what the steps take on such a tile, without each instruction's overhead.
double row_cycles(const Workload& workload, int64_t pixels);

class RowTiler {
 public:
  // The workload has a RowPlan.
  RowTiler(TileProgram& program, const Workload& workload);

  // `work_tiles` are the tile's sums, and then its scratch tiles.
  void add_steps(const OutputTile& tile, std::span<const TileId> work_tiles);

  // For when something else has been loaded into TABLE.
  void forget_table() { table_.clear(); }

 private:
  void add_step(const RowStep& step, const OutputTile& tile, TileId spread);
  void load_constants();
  void load_table(const std::vector<int8_t>& table);
  void load_mask(const OutputTile& tile, TileId sums);

  TileProgram& program_;
  const Workload& workload_;
  const Config& config_;
  const RowPlan& plan_;
  TileId constants_ = kNoTile;
  TileId mask_weights_ = kNoTile;
  WeightChunkId mask_chunk_ = 0;
  std::vector<TileId> variables_;  // for the tile at hand
  std::vector<int8_t> table_;      // what TABLE is known to hold
};

}  // namespace vtakit::accel
