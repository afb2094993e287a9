// Evens out the channels of each activation. They share one grid, of which a small channel would otherwise
// use only a few steps.
#pragma once

#include "compiler/quantize/bench.h"
#include "compiler/quantize/plan.h"

namespace vtakit::quantize {

// Changes the graph's weights, but not its results on the samples, and widens no activation's range. `sized`
// is the graph with the sizes of the samples.
void equalize(Graph& graph, const Graph& sized, const Plan& plan, Bench& bench);

}  // namespace vtakit::quantize
