// Picks a type for whole numbers that QuantizeLinear is to store.
#pragma once

#include <cstdint>
#include <optional>

#include "support/tensor.h"

namespace vtakit {

// The narrowest of 8 or 16 bits that holds `min` to `max`, and a signed one if that serves.
inline std::optional<DType> integer_type_for(double min, double max) {
  if (min >= INT8_MIN && max <= INT8_MAX) return DType::kInt8;
  if (min >= 0 && max <= UINT8_MAX) return DType::kUint8;
  if (min >= INT16_MIN && max <= INT16_MAX) return DType::kInt16;
  if (min >= 0 && max <= UINT16_MAX) return DType::kUint16;
  return std::nullopt;
}

}  // namespace vtakit
