// The steps of grids::complete, in order, and what they share.
#pragma once

#include "compiler/ops/builder.h"
#include "compiler/vta/grids/analysis.h"
#include "compiler/vta/grids/grids.h"

namespace vtakit::grids {

struct Edit {
  // Writes the nodes that take the place of one. The last of them gives its first output.
  std::function<void(Builder&, Node)> write;
  // An edit that adds a rounding is kept only if it brings one of these layers to the accelerator.
  Texts serves;
  // Set if it adds a layer for the host.
  HostLayers host_layers;
};

// By the value whose node they replace.
using Edits = std::map<ValueId, Edit>;

// rules.cc, which change no result.
void move_roundings_and_scales(Graph& graph);
// Writes each product with 16-bit weights as the sum of two with 8. Returns their names.
Texts split_wide_weights(Graph& graph);

// roundings.cc
Edits round_to_nearest(const Analysis& analysis);

// carriers.cc
Edits carry_unrounded_results(const Analysis& analysis);
Edits carry_whole_sums(const Analysis& analysis);

// float_inputs.cc
Edits round_float_inputs(const Analysis& analysis);

// `x` on a grid, as real numbers again.
ValueId through_grid(Builder& build, ValueId x, double step, DType type, double zero_point = 0);

}  // namespace vtakit::grids
