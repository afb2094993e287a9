// Rewrites of the float model that keep its results, and let it be quantised with fewer or finer roundings.
#pragma once

#include <span>
#include <string>

#include "compiler/graph/graph.h"

namespace vtakit::quantize {

// All of the steps below. `graph` is simplified, and may have symbolic sizes. The layers that `float_layers`
// names, by patterns, keep their names.
void prepare(Graph& graph, std::span<const Tensor> sample, std::span<const std::string> float_layers);

// A product whose channels are only read in parts, such as a fused projection to queries, keys and values,
// becomes one for each part: LAYER/0, LAYER/1 and so on. `sized` is the graph with the sizes of the samples.
void split_products(Graph& graph, const Graph& sized, std::span<const std::string> kept_whole);

// A classifier reads one token of a transformer's result. The nodes before that treat each token alone, back
// to the last attention, and so compute only that one.
void compute_only_needed_rows(Graph& graph, const Graph& sized);

// Moves the scalar factors around a product of two activations to right behind it, where they join its layer.
void gather_scalar_factors(Graph& graph);

// Makes one Add of the masks that Add and Where put on attention's scores.
void gather_masks(Graph& graph);

// Where a normalised tensor is both a residual stream and the input of products, as in BERT, those get a
// copy, LAYER/smooth. It is a Mul by ones, for equalisation to fill in, and has a grid and a width of its
// own.
void add_smoothed_copies(Graph& graph);

}  // namespace vtakit::quantize
