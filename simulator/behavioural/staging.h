// Transfers whose bytes lie in DRAM in another order than in their buffer. They pass through a copy in the
// buffer's order, so that an engine knows only that one.
#pragma once

#include <vector>

#include "simulator/behavioural/engine.h"

namespace vtakit::behavioural {

class Staging {
 public:
  Staging(const Config& config, Engine& engine) : config_(config), engine_(engine) {}

  // WGT_ROWS or WGT_COLUMNS.
  void gather_weights(const Transfer& transfer, const std::byte* window);

  void load_interleaved(const Transfer& transfer, const std::byte* window, int8_t border);
  void store_interleaved(const Transfer& transfer, std::byte* window);

 private:
  // Calls copy(staged byte, DRAM byte, bytes) for each run of the narrower block in the rectangle.
  template <typename Copy>
  void for_each_piece(const Transfer& transfer, Copy copy) const;
  // The same rectangle, without gaps, in staged bytes that this makes room for.
  Transfer stage(Transfer transfer);

  const Config& config_;
  Engine& engine_;
  std::vector<std::byte> staged_;
};

}  // namespace vtakit::behavioural
