// Proves that a model treats the samples of a batch apart, from the accesses that its kernels make.
#pragma once

#include "compiler/graph/graph.h"

namespace vtakit {

// `one` and `all` are one model, imported with some inputs' first axis several times longer in `all`. True
// only if running `one` on each part and joining the outputs along their first axis is sure to give what
// `all` gives.
bool samples_are_independent(const Graph& one, const Graph& all);

}  // namespace vtakit
