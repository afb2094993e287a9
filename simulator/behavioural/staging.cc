#include "simulator/behavioural/staging.h"

#include <cstring>

namespace vtakit::behavioural {

void Staging::gather_weights(const Transfer& transfer, const std::byte* window) {
  const int64_t elements = buffer_elements(config_, transfer);
  const int64_t element_bytes = config_.element_bytes(Memory::kWgt);
  const int64_t vector_bytes = config_.element_bytes(transfer.memory);
  const int64_t block_in = config_.block_in();
  staged_.assign(elements * element_bytes, std::byte{0});
  for (int64_t y = 0, vector = 0; y < transfer.y_size; ++y) {
    const std::byte* from = window + (transfer.dram_base + y * transfer.x_stride) * vector_bytes;
    for (int64_t x = 0; x < transfer.x_size; ++x, ++vector, from += vector_bytes) {
      if (transfer.memory == Memory::kWgtRows) {
        std::memcpy(&staged_[vector * vector_bytes], from, vector_bytes);
        continue;
      }
      std::byte* column = &staged_[vector / block_in * element_bytes + vector % block_in];
      for (int64_t output = 0; output < vector_bytes; ++output) column[output * block_in] = from[output];
    }
  }
  engine_.load({Memory::kWgt, transfer.sram_base, 0, 1, elements, elements}, staged_.data(), 0);
}

template <typename Copy>
void Staging::for_each_piece(const Transfer& transfer, Copy copy) const {
  const int64_t element_bytes = config_.element_bytes(transfer.memory);
  const int64_t block = element_bytes / config_.batch();
  const int64_t piece = std::min(config_.block_in(), config_.block_out());
  for (int64_t index = 0; index < transfer.y_size * transfer.x_size; ++index) {
    const int64_t element =
        transfer.dram_base + index / transfer.x_size * transfer.x_stride + index % transfer.x_size;
    int64_t dram = element * element_bytes;
    for (int64_t lane = 0; lane < block; lane += piece) {
      for (int sample = 0; sample < config_.batch(); ++sample, dram += piece)
        copy(index * element_bytes + sample * block + lane, dram, piece);
    }
  }
}

Transfer Staging::stage(Transfer transfer) {
  transfer.dram_base = 0;
  transfer.x_stride = transfer.x_size;
  staged_.resize(transfer.dram_elements() * config_.element_bytes(transfer.memory));
  return transfer;
}

void Staging::load_interleaved(const Transfer& transfer, const std::byte* window, int8_t border) {
  const Transfer dense = stage(transfer);
  for_each_piece(transfer, [&](int64_t staged, int64_t dram, int64_t bytes) {
    std::memcpy(&staged_[staged], window + dram, bytes);
  });
  engine_.load(dense, staged_.data(), border);
}

void Staging::store_interleaved(const Transfer& transfer, std::byte* window) {
  const Transfer dense = stage(transfer);
  engine_.store(dense, staged_.data());
  for_each_piece(transfer, [&](int64_t staged, int64_t dram, int64_t bytes) {
    std::memcpy(window + dram, &staged_[staged], bytes);
  });
}

}  // namespace vtakit::behavioural
