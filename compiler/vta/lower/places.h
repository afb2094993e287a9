// Sums over byte planes. A product of two bytes has a place: 0 for two low bytes, and one more for each high
// byte. It counts 256^place times, and the array gathers one place at a time.
#pragma once

#include "compiler/vta/lower/pass.h"

namespace vtakit::accel {

// Weighted sums are all taken to reach this far, so that how they are rescaled, and so how they round, cannot
// depend on how a config packs the weights. A bias as large again still fits 32 bits.
inline constexpr int64_t kSumLimit = 1'000'000'000;

// The low bits that sums must lose to stay within that limit, if they can reach so far.
int bits_to_drop(int64_t reach);

// How far a sum of `length` products can reach, where each factor less its zero point may span its whole
// type.
inline int64_t reach_of_products(IntType left, IntType right, int64_t length) {
  return (left.count() - 1) * (right.count() - 1) * length;
}

struct Gathering {
  Passes passes;  // that complete sums which hold the highest place
  // For the pass after these.
  std::array<int32_t, 2> zero_point_multiples{1, 0};
  double error = 0;  // of the finished sums, in their own unit
};

Gathering gather_places(const Stencil& stencil);

}  // namespace vtakit::accel
