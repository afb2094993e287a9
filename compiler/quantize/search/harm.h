// Measures what each rounding alone does to the outputs.
#pragma once

#include <map>

#include "compiler/quantize/search/roundings.h"
#include "compiler/quantize/search/switchboard.h"

namespace vtakit::quantize {

// The noise of the worst output. That of small roundings adds up.
struct Harm {
  double tensor = 0;  // With that of the layer's weights, unless they are measured apart.
  double weights = 0;

  double total() const { return tensor + weights; }
};

// By the rounded tensor.
using Harms = std::map<ValueId, Harm>;

// Only what is on in `counted` does harm. Weights are measured apart for the products in `apart`.
Harms measure_harms(const Graph& graph, std::span<const Rounding> roundings, const Setting& counted,
                    const std::set<ValueId>& apart, Switchboard& switchboard);

}  // namespace vtakit::quantize
