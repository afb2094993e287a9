// What the kernels need to know of an x86 instruction set, for vectors of 4, 8 or 16 lanes.
#pragma once

#include <immintrin.h>

#include "simulator/behavioural/simd/vectors.h"

namespace vtakit::behavioural {

template <int kWidth>
struct X86 {
  static constexpr int kLanes = kWidth;
  // The largest tile of sums that leaves registers for its operands.
  static constexpr int kTileRows = 6;
  static constexpr int kTileColumns = kLanes == 16 ? 4 : 2;

  using Words = Vector<int32_t, kLanes>;
  using Native = Vector<long long, kLanes / 2>;

  VTAKIT_INLINE static Words widen(const int8_t* from) {
    const __m128i bytes = low_bytes<kLanes>(from);
    if constexpr (kLanes == 16) return bits_as<Words>(_mm512_maskz_cvtepi8_epi32(0xffff, bytes));
    if constexpr (kLanes == 8) return bits_as<Words>(_mm256_cvtepi8_epi32(bytes));
    if constexpr (kLanes == 4) return bits_as<Words>(_mm_cvtepi8_epi32(bytes));
  }

  VTAKIT_INLINE static Words widen(const int16_t* from) {
    if constexpr (kLanes == 16)
      return bits_as<Words>(_mm512_maskz_cvtepi16_epi32(0xffff, read<__m256i>(from)));
    if constexpr (kLanes == 8) return bits_as<Words>(_mm256_cvtepi16_epi32(read<__m128i>(from)));
    if constexpr (kLanes == 4) return bits_as<Words>(_mm_cvtepi16_epi32(low_bytes<8>(from)));
  }

  // Writes the low byte of each lane.
  VTAKIT_INLINE static void narrow(std::byte* to, Words words) {
    const auto native = bits_as<Native>(words);
    const __m128i low_of_each = _mm_cvtsi32_si128(0x0c080400);
    if constexpr (kLanes == 16) write(to, _mm512_maskz_cvtepi32_epi8(0xffff, native));
    if constexpr (kLanes == 8) {
      const __m256i halves = _mm256_shuffle_epi8(native, _mm256_broadcastd_epi32(low_of_each));
      write(to, _mm_unpacklo_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1))[0]);
    }
    if constexpr (kLanes == 4) write(to, _mm_cvtsi128_si32(_mm_shuffle_epi8(native, low_of_each)));
  }

  VTAKIT_INLINE static bool is_zero(Words words) {
    const auto native = bits_as<Native>(words);
    if constexpr (kLanes == 16) return _mm512_test_epi32_mask(native, native) == 0;
    if constexpr (kLanes == 8) return _mm256_testz_si256(native, native) != 0;
    if constexpr (kLanes == 4) return _mm_testz_si128(native, native) != 0;
  }

  // table[index] for a table of 64 words.
  VTAKIT_INLINE static Words look_up(const int32_t* table, Words index) {
    const auto native = bits_as<Native>(index);
    if constexpr (kLanes == 16) {
      const auto low =
          bits_as<Words>(_mm512_permutex2var_epi32(read<Native>(table), native, read<Native>(table + 16)));
      const auto high = bits_as<Words>(
          _mm512_permutex2var_epi32(read<Native>(table + 32), native, read<Native>(table + 48)));
      return index < 32 ? low : high;
    }
    if constexpr (kLanes == 8) return bits_as<Words>(_mm256_i32gather_epi32(table, native, 4));
    if constexpr (kLanes == 4)
      return Words{table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
  }

  // multiply_add() takes the weights that this gives.
  VTAKIT_INLINE static Words as_lane_weights(Words weights) { return weights & 0xffff; }
  VTAKIT_INLINE static Words multiply_add(Words sums, Words inputs, Words weights) {
    return add_pair_products(sums, inputs, weights);
  }

 protected:
  // Assembly, because compilers reorder the additions of a tile and then run out of registers.
  VTAKIT_INLINE static Words add_pair_products(Words sums, Words a, Words b) {
    Words products = a;
    if constexpr (kLanes == 4) {
      asm("pmaddwd %2, %1\n\tpaddd %1, %0" : "+x"(sums), "+x"(products) : "x"(b));
    } else {
      asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sums), "=&v"(products) : "v"(a), "v"(b));
    }
    return sums;
  }

  template <int kCount>
  VTAKIT_INLINE static __m128i low_bytes(const void* from) {
    if constexpr (kCount == 16) return read<__m128i>(from);
    if constexpr (kCount == 8) return _mm_cvtsi64_si128(read<int64_t>(from));
    if constexpr (kCount == 4) return _mm_cvtsi32_si128(read<int32_t>(from));
  }
};

// vpmaddwd on operands widened at LOAD. (vpmaddubsw takes bytes, but saturates.)
template <int kLanes>
struct X86Pairs : X86<kLanes> {
  using Words = Vector<int32_t, kLanes>;
  using Operand = int16_t;
  static constexpr int kGroup = 2;
  static constexpr int kInputOffset = 0;

  using Weights = Words;
  using Inputs = Words;
  VTAKIT_INLINE static Inputs broadcast(const Operand* group) { return Words{} + read<int32_t>(group); }
  VTAKIT_INLINE static Words dot(Words sums, Inputs inputs, Weights weights) {
    return X86<kLanes>::add_pair_products(sums, inputs, weights);
  }

  // Each lane of `quads` holds four int8 weights of one output.
  VTAKIT_INLINE static void write_weights(Operand* to, Words quads) {
    write(to, pair<0>(quads));
    write(to + int64_t{2} * kLanes, pair<2>(quads));
  }

  // Sixteen of them.
  VTAKIT_INLINE static void write_inputs(Operand* to, const std::byte* from) {
    if constexpr (kLanes >= 8) {
      write(to, _mm256_cvtepi8_epi16(read<__m128i>(from)));
    } else {
      write(to, _mm_cvtepi8_epi16(X86<kLanes>::template low_bytes<8>(from)));
      write(to + 8, _mm_cvtepi8_epi16(X86<kLanes>::template low_bytes<8>(from + 8)));
    }
  }

 private:
  template <int kFirst>
  static constexpr int doubled(int byte) {
    return byte / 4 * 4 + kFirst + byte % 4 / 2;
  }

  template <int kFirst>
  VTAKIT_INLINE static auto pair(Words quads) {
    const auto bytes = bits_as<Vector<int8_t, 4 * kLanes>>(quads);
    return bits_as<Vector<int16_t, 2 * kLanes>>(shuffle<4 * kLanes, doubled<kFirst>>(bytes, bytes)) >> 8;
  }
};

// vpdpbusd, whose first operand is unsigned: INP holds each input plus 128, and the kernels take the excess
// off.
template <int kLanes>
struct X86Quads : X86<kLanes> {
  using Words = Vector<int32_t, kLanes>;
  using Operand = int8_t;
  static constexpr int kGroup = 4;
  static constexpr int kInputOffset = 128;

  using Weights = Words;
  using Inputs = Words;
  VTAKIT_INLINE static Inputs broadcast(const Operand* group) { return Words{} + read<int32_t>(group); }
  VTAKIT_INLINE static Words dot(Words sums, Inputs inputs, Weights weights) {
    if constexpr (kLanes == 16) {  // NOLINT(bugprone-branch-clone): it does not compare assembly
      asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
    } else {
      asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(inputs), "x"(weights));
    }
    return sums;
  }

  VTAKIT_INLINE static void write_weights(Operand* to, Words quads) { write(to, quads); }
  VTAKIT_INLINE static void write_inputs(Operand* to, const std::byte* from) {
    write(to, read<Vector<uint8_t, 16>>(from) ^ kInputOffset);
  }
};

}  // namespace vtakit::behavioural
