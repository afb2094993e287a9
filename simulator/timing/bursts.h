// Cuts a transfer into bursts, as vta_transfer.sv and vta_bursts.sv do.
#pragma once

#include <algorithm>
#include <cstdint>

#include "hardware/isa/microarchitecture.h"

namespace vtakit::timing {

// Padding counts elements, which are written at one a cycle.
struct Burst {
  int64_t pad_before = 0;
  int64_t beats = 0;   // none, for a row of the border
  int64_t pieces = 0;  // cycles that the data takes to reach its buffer
  int64_t bytes = 0;
  int64_t pad_after = 0;
  int64_t address = 0;
};

class Bursts {
 public:
  explicit Bursts(const Config& config)
      : log_bus_bytes_(config.log_bus_width - 3), max_bytes_(max_burst_bytes(config)) {}

  void start(const Transfer& transfer, bool padded, int log_element_bytes, int log_piece_bytes) {
    log_piece_bytes_ = log_piece_bytes;
    left_ = padded ? transfer : Transfer{.y_size = transfer.y_size};
    address_ = row_address_ = transfer.dram_base << log_element_bytes;
    row_bytes_ = transfer.x_size << log_element_bytes;
    stride_bytes_ = transfer.x_stride << log_element_bytes;
  }

  bool done() const { return left_.padded_height() == 0; }

  Burst next() {
    if (left_.y_pad_before > 0 || left_.y_size == 0) {
      --(left_.y_pad_before > 0 ? left_.y_pad_before : left_.y_pad_after);
      return {.pad_before = left_.padded_width()};
    }

    const int64_t begin = address_;
    const int64_t row_end = row_address_ + row_bytes_;
    const int64_t longest = (begin >> log_bus_bytes_ << log_bus_bytes_) + max_bytes_;
    const int64_t end = std::min({row_end, longest, (begin | (kPageBytes - 1)) + 1});
    const auto touched = [&](int log_bytes) { return ((end - 1) >> log_bytes) - (begin >> log_bytes) + 1; };
    const Burst burst{.pad_before = begin == row_address_ ? left_.x_pad_before : 0,
                      .beats = touched(log_bus_bytes_),
                      .pieces = touched(log_piece_bytes_),
                      .bytes = end - begin,
                      .pad_after = end == row_end ? left_.x_pad_after : 0,
                      .address = begin};
    address_ = end;
    if (end == row_end) {
      address_ = row_address_ += stride_bytes_;
      --left_.y_size;
    }
    return burst;
  }

 private:
  int log_bus_bytes_;
  int log_piece_bytes_ = 0;
  int64_t max_bytes_;
  Transfer left_;  // Its counts of rows fall as they go.
  int64_t address_ = 0;
  int64_t row_address_ = 0;
  int64_t row_bytes_ = 0;
  int64_t stride_bytes_ = 0;
};

}  // namespace vtakit::timing
