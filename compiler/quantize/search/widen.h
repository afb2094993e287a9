// Chooses what gets more bits: the tensors and weights that spare the outputs most noise for the cycles that
// they cost.
#pragma once

#include <optional>

#include "compiler/quantize/search/diagnosis.h"

namespace vtakit::quantize {

// Widths that the search measured.
struct Tried {
  Widths widths;
  double noise;
};

// The roundings that no more bits could spare.
Setting lasting_roundings(const Plan& plan, const Widths& widths);

// Wider widths that should meet the limit, or none if not even the widest can. Adds to `tried`.
std::optional<Widths> widen(const Diagnosis& diagnosis, const Harms& harms, std::vector<Tried>& tried);

}  // namespace vtakit::quantize
