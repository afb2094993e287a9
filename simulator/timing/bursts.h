// Cuts a transfer into bursts, as vta_bursts.sv does.
#pragma once

#include <algorithm>
#include <cstdint>

#include "hardware/isa/microarchitecture.h"

namespace vtakit::timing {

struct Burst {
  int64_t fill = 0;    // elements of padding, written ahead of the data at one a cycle
  int64_t beats = 0;   // none, for the padding that ends a rectangle
  int64_t pieces = 0;  // cycles that the data takes to reach its buffer
  int64_t bytes = 0;
};

class Bursts {
 public:
  explicit Bursts(const Config& config)
      : log_bus_bytes_(config.log_bus_width - 3), max_bytes_(max_burst_bytes(config)) {}

  void start(const Transfer& transfer, bool padded, int log_element_bytes, int log_piece_bytes) {
    log_piece_bytes_ = log_piece_bytes;
    rows_left_ = transfer.y_size;
    address_ = row_address_ = transfer.dram_base << log_element_bytes;
    row_bytes_ = transfer.x_size << log_element_bytes;
    stride_bytes_ = transfer.x_stride << log_element_bytes;
    fill_ = fill_between_ = fill_after_ = 0;
    if (!padded) return;

    const int64_t above = transfer.y_pad_before * transfer.padded_width();
    const int64_t below = transfer.y_pad_after * transfer.padded_width();
    fill_ = above + (rows_left_ > 0 ? transfer.x_pad_before : below);
    fill_between_ = transfer.x_pad_after + transfer.x_pad_before;
    fill_after_ = transfer.x_pad_after + below;
  }

  bool done() const { return rows_left_ == 0 && fill_ == 0; }

  Burst next() {
    const int64_t fill = fill_;
    fill_ = 0;
    if (rows_left_ == 0) return {.fill = fill};

    const int64_t begin = address_;
    const int64_t row_end = row_address_ + row_bytes_;
    const int64_t longest = (begin >> log_bus_bytes_ << log_bus_bytes_) + max_bytes_;
    const int64_t end = std::min({row_end, longest, (begin | (kPageBytes - 1)) + 1});
    address_ = end;
    if (end == row_end) {
      address_ = row_address_ += stride_bytes_;
      fill_ = --rows_left_ > 0 ? fill_between_ : fill_after_;
    }
    const auto touched = [&](int log_bytes) { return ((end - 1) >> log_bytes) - (begin >> log_bytes) + 1; };
    return {fill, touched(log_bus_bytes_), touched(log_piece_bytes_), end - begin};
  }

 private:
  int log_bus_bytes_;
  int log_piece_bytes_ = 0;
  int64_t max_bytes_;
  int64_t rows_left_ = 0;
  int64_t address_ = 0;
  int64_t row_address_ = 0;
  int64_t row_bytes_ = 0;
  int64_t stride_bytes_ = 0;
  int64_t fill_ = 0;
  int64_t fill_between_ = 0;
  int64_t fill_after_ = 0;
};

}  // namespace vtakit::timing
