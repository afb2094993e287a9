// LOAD and STORE. A LOAD also brings its operands into the form that the multiplies want, once for all uses.
#pragma once

#include "simulator/behavioural/simd/kernels.h"
#include "simulator/behavioural/simd/vectors.h"

namespace vtakit::behavioural {

template <typename Isa>
class TransferKernels {
 public:
  static void load(const Buffers& buffers, const Transfer& transfer, const std::byte* window, int8_t border) {
    switch (transfer.memory) {
      case Memory::kInp: return load_inputs(buffers, transfer, window, border);
      case Memory::kWgt:
      case Memory::kWgt4Bit: return load_weights(buffers, transfer, window);
      case Memory::kAcc8Bit: return load_narrow_sums(buffers, transfer, window);
      case Memory::kAcc:
        return copy(transfer, window, reinterpret_cast<std::byte*>(buffers.acc),
                    int64_t{4} * buffers.batch * buffers.block_out);
      default: return copy(transfer, window, buffers.table, 4);
    }
  }

  static void store(const Buffers& buffers, const Transfer& transfer, std::byte* window) {
    const int64_t values = int64_t{buffers.batch} * buffers.block_out;
    const int64_t row_values = transfer.x_size * values;
    const int64_t stride = transfer.x_stride * values;
    const int shift = stored_shift(transfer.memory);
    const int flip = stored_flip(transfer.memory);
    const int32_t* from = buffers.acc + transfer.sram_base * values;
    for (int64_t y = 0, rows = transfer.y_size, to = transfer.dram_base * values; y < rows;
         ++y, to += stride) {
      for (int64_t i = 0; i < row_values; i += kLanes, from += kLanes)
        Isa::narrow(window + to + i, (read<Words>(from) >> shift) ^ flip);
    }
  }

 private:
  static constexpr int kLanes = Isa::kLanes;
  static constexpr int kMaxQuads = 32;  // in an input block
  using Words = Isa::Words;
  using Operand = Isa::Operand;

  static void copy(const Transfer& transfer, const std::byte* window, std::byte* buffer,
                   int64_t element_bytes) {
    for_each_run(
        transfer,
        [=](int64_t sram, int64_t dram, int64_t count) {
          std::memcpy(buffer + sram * element_bytes, window + dram * element_bytes, count * element_bytes);
        },
        [=](int64_t sram, int64_t count) {
          std::memset(buffer + sram * element_bytes, 0, count * element_bytes);
        });
  }

  static void load_narrow_sums(const Buffers& buffers, const Transfer& transfer, const std::byte* window) {
    const int64_t values = int64_t{buffers.batch} * buffers.block_out;
    int32_t* acc = buffers.acc;
    const auto widen = [=](int64_t sram, int64_t dram, int64_t count) {
      const auto* from = reinterpret_cast<const int8_t*>(window) + dram * values;
      for (int64_t i = 0; i < count * values; i += kLanes)
        write(acc + sram * values + i, Isa::widen(from + i));
    };
    for_each_run(transfer, widen, [=](int64_t sram, int64_t count) {
      std::memset(acc + sram * values, 0, count * values * sizeof(int32_t));
    });
  }

  static void load_inputs(const Buffers& buffers, const Transfer& transfer, const std::byte* window,
                          int8_t border) {
    const int64_t values = int64_t{buffers.batch} * buffers.block_in;
    auto* inp = static_cast<Operand*>(buffers.inp);
    const auto convert = [=](int64_t sram, int64_t dram, int64_t count) {
      Operand* to = inp + sram * values;
      const std::byte* from = window + dram * values;
      int64_t left = count * values;
      for (; left >= 16; left -= 16, to += 16, from += 16) Isa::write_inputs(to, from);
      for (int64_t i = 0; i < left; ++i)
        to[i] = static_cast<Operand>(static_cast<int8_t>(from[i]) + Isa::kInputOffset);
    };
    const auto padding = Vector<Operand, 4>{} + static_cast<Operand>(border + Isa::kInputOffset);
    for_each_run(transfer, convert, [=](int64_t sram, int64_t count) {
      for (int64_t i = 0; i < count * values; i += 4) write(inp + sram * values + i, padding);
    });
  }

  template <int kQuads = 1>
  static void load_weights(const Buffers& buffers, const Transfer& transfer, const std::byte* window) {
    if constexpr (kQuads < kMaxQuads) {
      if (buffers.block_in > 4 * kQuads) return load_weights<2 * kQuads>(buffers, transfer, window);
    }
    const int64_t values = int64_t{buffers.block_in} * buffers.block_out;
    auto* wgt = static_cast<Operand*>(buffers.wgt);
    const bool packed = transfer.memory == Memory::kWgt4Bit;
    const auto convert = [=](int64_t sram, int64_t dram, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        if (packed) unpack(buffers.unpacked, window + (dram + i) * values / 2, values);
        const std::byte* element = packed ? buffers.unpacked : window + (dram + i) * values;
        buffers.is_diagonal[sram + i] =
            convert_element<kQuads>(wgt + (sram + i) * values, element, buffers.off_diagonal, values);
      }
    };
    for_each_run(transfer, convert, [=](int64_t sram, int64_t count) {
      std::memset(wgt + sram * values, 0, count * values * sizeof(Operand));
      std::memset(buffers.is_diagonal + sram, 1, count);
    });
  }

  // Each byte becomes a 16-bit word of two sign-extended nibbles. An element has at least 16 values.
  VTAKIT_INLINE static void unpack(std::byte* to, const std::byte* from, int64_t values) {
    for (int64_t at = 0; at < values; at += 16) {
      const auto pairs =
          __builtin_convertvector(read<Vector<uint8_t, 8>>(from + at / 2), Vector<uint16_t, 8>);
      const auto nibbles = bits_as<Vector<int8_t, 16>>((pairs | pairs << 4) & 0x0f0f);
      write(to + at, (nibbles ^ 8) - 8);
    }
  }

  // Transposes one element, so that each lane holds one output's weights. Returns whether it is diagonal.
  template <int kQuads>
  VTAKIT_INLINE static bool convert_element(Operand* to, const std::byte* from, const std::byte* off_diagonal,
                                            int64_t values) {
    constexpr int64_t kVectorBytes = sizeof(Words);
    Words stray{};
    for (int64_t at = 0; at < values; at += kQuads * kVectorBytes) {
      Words quads[kQuads];
#pragma GCC unroll 8
      for (int q = 0; q < kQuads; ++q) {
        quads[q] = read<Words>(from + at + q * kVectorBytes);
        stray |= quads[q] & read<Words>(off_diagonal + at + q * kVectorBytes);
      }
#pragma GCC unroll 2
      for (int round = 1; round < kQuads; round *= 2) deal(quads);
#pragma GCC unroll 8
      for (int q = 0; q < kQuads; ++q) Isa::write_weights(to + at + q * kVectorBytes, quads[q]);
    }
    return Isa::is_zero(stray);
  }

  // Even words to the first half, odd ones to the second. log2(n) rounds transpose a matrix of n columns.
  template <int kCount>
  VTAKIT_INLINE static void deal(Words (&vectors)[kCount]) {
    Words dealt[kCount]{};
#pragma GCC unroll 4
    for (int i = 0; i < kCount / 2; ++i) {
      dealt[i] = shuffle<kLanes, lanes_from<0, 2>>(vectors[2 * i], vectors[2 * i + 1]);
      dealt[kCount / 2 + i] = shuffle<kLanes, lanes_from<1, 2>>(vectors[2 * i], vectors[2 * i + 1]);
    }
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) vectors[i] = dealt[i];
  }
};

}  // namespace vtakit::behavioural
