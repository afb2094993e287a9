// The arithmetic contract: how far, in quantisation steps, each rounding may be from the exact, clamped
// value.
#pragma once

#include "compiler/vta/ir/planes.h"

namespace vtakit::accel {

// Beyond the half step that rounding costs, the arithmetic may be off by 2^-13 of the result's whole range.
inline constexpr double kErrorBound = 0.5 + 1.0 / 32;
inline constexpr double kWideErrorBound = 0.5 + 8;

constexpr double error_bound(IntType type) { return is_wide(type) ? kWideErrorBound : kErrorBound; }

// The first rounding after a softmax or a normalisation also bears the error of its exponentials or roots.
inline constexpr double kRowErrorBound = 1;
inline constexpr double kWideRowErrorBound = 32;

constexpr double row_error_bound(IntType type) { return is_wide(type) ? kWideRowErrorBound : kRowErrorBound; }

// The worst errors that were seen, each in steps of its own rounding.
struct WorstErrors {
  double narrow = 0;
  double wide = 0;
  double row_narrow = 0;
  double row_wide = 0;

  static WorstErrors of(double error, IntType type) {
    return is_wide(type) ? WorstErrors{.wide = error} : WorstErrors{.narrow = error};
  }
  static WorstErrors of_row(double error, IntType type) {
    return is_wide(type) ? WorstErrors{.row_wide = error} : WorstErrors{.row_narrow = error};
  }
  WorstErrors with(const WorstErrors& other) const {
    return {std::max(narrow, other.narrow), std::max(wide, other.wide),
            std::max(row_narrow, other.row_narrow), std::max(row_wide, other.row_wide)};
  }
  // At most 1 where the contract is kept.
  double share_of_bound() const {
    return std::max({narrow / kErrorBound, wide / kWideErrorBound, row_narrow / kRowErrorBound,
                     row_wide / kWideRowErrorBound});
  }
};

}  // namespace vtakit::accel
