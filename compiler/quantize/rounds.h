// Quantises a graph again and again, with more of it in float each time, until its outputs are good enough.
#pragma once

#include "compiler/quantize/quantize.h"

namespace vtakit::quantize {

// Returns the quantised graph, and fills in the findings of `result`. Fails, naming the most harmful layers,
// if `options.min_snr_db` cannot be reached.
Graph quantize_to_goal(const Graph& original, const Dataset& samples, const Options& options, Result& result);

}  // namespace vtakit::quantize
