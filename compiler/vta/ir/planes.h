// The array multiplies bytes, so the device holds a 16-bit tensor as two tensors of signed bytes, one after
// the other: its low plane and its high plane. An 8-bit tensor is its own low plane.
//
//   value = 256 * high + low + 128
#pragma once

#include "compiler/vta/ir/types.h"

namespace vtakit::accel {

inline constexpr int kPlaneBits = 8;
inline constexpr int kLowPlane = 0;
inline constexpr int kHighPlane = 1;

constexpr bool has_planes(IntType type) { return type == kInt8 || type == kInt16; }
constexpr bool is_wide(IntType type) { return type == kInt16; }
constexpr int plane_count(IntType type) { return is_wide(type) ? 2 : 1; }

// The value whose bytes are all zero.
constexpr int plane_origin(IntType type) { return is_wide(type) ? 128 : 0; }

constexpr int byte_in_plane(int value, IntType type, int plane) {
  if (!is_wide(type)) return value;
  return plane == kHighPlane ? value >> kPlaneBits : (value & 0xff) - plane_origin(type);
}

constexpr int value_of_bytes(int8_t high, int8_t low) {
  return high * (1 << kPlaneBits) + low + plane_origin(kInt16);
}

}  // namespace vtakit::accel
