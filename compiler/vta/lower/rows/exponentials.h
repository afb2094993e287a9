// Softmax's exponentials. Each element becomes a *weight*: exp(logit - the row's largest), times a constant.
//
// A table holds 16 bits, which is too few: in a row of 200, the weights that it rounds to zero could add up
// to half a step of 8 bits. Here are three ways to get more, the quickest first.
#pragma once

#include <array>

#include "compiler/vta/lower/rows/row_builder.h"
#include "compiler/vta/lower/strategy.h"

namespace vtakit::accel {

struct Exponentials {
  // Where the largest weight is 1, a weight w is off by at most absolute + by_root * sqrt(w) + relative * w.
  struct Error {
    double absolute = 0;
    double by_root = 0;
    double relative = 0;

    double at(double weight) const;
  };

  Term input;
  RowBuilder build;    // Its steps leave the weights in the sums.
  Variable total = 0;  // of a row's weights, over 2^total_shift; below 2^30
  int total_shift = 0;
  double largest = 0;  // the weight of the largest logit, nearly
  Error error;
};

// Each gives nothing if it does not apply.
using ExponentialMethod = std::optional<Exponentials> (*)(const LayerContext&);
extern const std::array<ExponentialMethod, 4> kExponentialMethods;

}  // namespace vtakit::accel
