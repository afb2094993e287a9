// How many bits each tensor and each product's weights get.
#pragma once

#include <set>

#include "compiler/quantize/plan.h"

namespace vtakit::quantize {

// What is not listed has 8 bits.
struct Widths {
  std::set<ValueId> wide_grids;      // 16 bits. By Activation::grid_of, since a grid has one width.
  std::set<ValueId> narrow_weights;  // 4 bits. By the product's result.

  int activation_bits(const Plan& plan, ValueId id) const {
    return wide_grids.contains(plan.activations.at(id).grid_of) ? 16 : 8;
  }
  int weight_bits(ValueId product_result) const { return narrow_weights.contains(product_result) ? 4 : 8; }
  bool operator==(const Widths&) const = default;
};

}  // namespace vtakit::quantize
