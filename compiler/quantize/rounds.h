// Quantises a graph again and again, with more bits and then with more in float, until its outputs are good
// enough.
#pragma once

#include "compiler/quantize/rewrite.h"

namespace vtakit::quantize {

// Fills in the findings of `result`. Fails, naming the most harmful layers, if Options::min_snr_db cannot be
// reached.
Rewritten quantize_to_goal(const Graph& original, Bench& bench, Result& result);

}  // namespace vtakit::quantize
