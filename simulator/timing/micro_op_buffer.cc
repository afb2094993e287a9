#include "simulator/timing/micro_op_buffer.h"

#include <algorithm>
#include <numeric>

#include "hardware/isa/encoding.h"

namespace vtakit {

MicroOpSource micro_ops_in(const Config& config, std::span<const std::byte> window) {
  return [encoding = Encoding(config), window](int64_t dram_element) {
    const int64_t address = dram_element * encoding.micro_op_bytes();
    const bool inside = address + encoding.micro_op_bytes() <= std::ssize(window);
    return inside ? encoding.decode_micro_op(&window[address]) : MicroOp{};
  };
}

namespace timing {
namespace {

constexpr int64_t kNeverLoaded = -1;
constexpr int64_t kPadding = -2;

// Rows that no other slot names, as a source or as a destination.
MicroOp stand_in(int64_t slot) {
  constexpr int32_t kRowsApart = 251;
  const auto dst = static_cast<int32_t>(slot) * kRowsApart;
  return {.dst = dst, .src = dst + (1 << 29)};
}

}  // namespace

void MicroOpBuffer::load(const Transfer& transfer) {
  const int64_t width = transfer.padded_width();
  const int64_t end = transfer.sram_base + transfer.padded_elements();
  if (!source_ || end > depth_) return;
  if (end > std::ssize(addresses_)) addresses_.resize(end, kNeverLoaded);

  const auto rectangle = addresses_.begin() + transfer.sram_base;
  std::fill(rectangle, addresses_.begin() + end, kPadding);
  for (int64_t y = 0; y < transfer.y_size; ++y) {
    const auto row = rectangle + (transfer.y_pad_before + y) * width + transfer.x_pad_before;
    std::iota(row, row + transfer.x_size, transfer.dram_base + y * transfer.x_stride);
  }
}

std::span<const MicroOp> MicroOpBuffer::read(const Loops& loops) {
  decoded_.clear();
  for (int64_t slot = loops.uop_begin; slot < loops.uop_end; ++slot) {
    const int64_t address = source_ && slot < std::ssize(addresses_) ? addresses_[slot] : kNeverLoaded;
    if (address == kNeverLoaded) {
      decoded_.push_back(stand_in(slot));
    } else {
      decoded_.push_back(address == kPadding ? MicroOp{} : source_(address));
    }
  }
  return decoded_;
}

}  // namespace timing
}  // namespace vtakit
