// Keeps SCALE filled for the fused passes of one layer.
#pragma once

#include <map>

#include "compiler/vta/schedule/tile_program.h"
#include "hardware/isa/array_mode.h"

namespace vtakit::accel {

// One LOAD fills at most half the buffer, so that it can run while the array reads the other half.
inline constexpr int64_t kMaxScalesLoaded = kScaleElements / 2;

// Appends the SCALE elements that hold a table's operands, for one region and some blocks of channels.
void append_scales(const Config& config, const OperandTable& table, int64_t region, Span blocks,
                   std::vector<int32_t>& lanes);

class ScaleBuffer {
 public:
  // The layer before used the elements ahead of `resume` last.
  ScaleBuffer(TileProgram& program, const Config& config, int64_t resume);

  // Unless a tile still holds these lanes, it loads them over those that have gone unused for longest.
  TileId find_or_load(std::vector<int32_t> lanes);

  bool is_untouched() const { return constants_.empty(); }
  // Where the tile that was used last ends.
  int64_t last_end() const { return last_end_; }

 private:
  int64_t stalest_base(int64_t elements) const;

  TileProgram& program_;
  int64_t lanes_per_element_;
  std::map<std::vector<int32_t>, int32_t> constants_;
  std::map<int32_t, TileId> resident_;  // by constants
  std::array<int64_t, kScaleElements> last_uses_{};
  int64_t uses_ = 0;
  int64_t last_end_;
};

}  // namespace vtakit::accel
