#include "compiler/vta/schedule/scale_buffer.h"

#include <bit>

namespace vtakit::accel {

void append_scales(const Config& config, const OperandTable& table, int64_t region, Span blocks,
                   std::vector<int32_t>& lanes) {
  for (int64_t block = blocks.begin; block < blocks.end; ++block) {
    for (int64_t operand = 0; operand < table.width; ++operand) {
      const std::vector<int32_t>& values = table.values[region * table.width + operand];
      for (int64_t lane = 0; lane < config.block_out(); ++lane)
        lanes.push_back(values[std::min(block * config.block_out() + lane, std::ssize(values) - 1)]);
    }
  }
}

ScaleBuffer::ScaleBuffer(TileProgram& program, const Config& config, int64_t resume)
    : program_(program),
      lanes_per_element_(config.element_bytes(Memory::kScale) / int64_t{sizeof(int32_t)}),
      last_end_(resume) {
  for (; uses_ < kScaleElements; ++uses_) last_uses_[(resume + uses_) % kScaleElements] = uses_;
}

TileId ScaleBuffer::find_or_load(std::vector<int32_t> lanes) {
  const int64_t elements = std::ssize(lanes) / lanes_per_element_;
  const auto [known, is_new] =
      constants_.try_emplace(std::move(lanes), static_cast<int32_t>(program_.constants.size()));
  const int32_t constants = known->second;
  if (is_new) program_.constants.push_back(known->first);

  if (!resident_.contains(constants)) {
    const int64_t base = stalest_base(elements);
    std::erase_if(resident_, [&](const auto& entry) {
      const Tile& other = program_.tiles[entry.second];
      return other.base < base + elements && base < other.end();
    });
    resident_[constants] = program_.add_tile({Tile::Kind::kScales, base, {}, elements});
    program_.ops.emplace_back(LoadScales{resident_[constants], constants});
  }
  const TileId tile = resident_[constants];
  std::fill_n(last_uses_.begin() + program_.tiles[tile].base, elements, uses_++);
  last_end_ = program_.tiles[tile].end();
  return tile;
}

// Tiles are aligned, so that none lies in both halves.
int64_t ScaleBuffer::stalest_base(int64_t elements) const {
  const auto alignment = static_cast<int64_t>(std::bit_ceil<uint64_t>(elements));
  std::pair<int64_t, int64_t> stalest{uses_, 0};
  for (int64_t base = 0; base < kScaleElements; base += alignment)
    stalest = std::min(stalest, {std::ranges::max(std::span(last_uses_).subspan(base, elements)), base});
  return stalest.second;
}

}  // namespace vtakit::accel
