// What strategies build their stencils from.
#pragma once

#include "compiler/vta/lower/places.h"
#include "compiler/vta/lower/strategy.h"

namespace vtakit::accel {

// The axes of a window that slides over the layer's input. It has no terms yet.
Stencil sliding_stencil(const LayerContext& context, const Window& window);

// The same for a window that leads from the input to the output, as a transposed convolution's does.
Stencil transposed_stencil(const LayerContext& context, const Window& window);

// Copies the operand's channels to those from `first_channel` on.
Term identity_term(const LayerContext& context, const Operand& operand, int64_t first_channel = 0);

std::optional<Reason> why_no_depthwise_mode(const Config& config);

// Where the config has that mode, and the term pairs each input channel with the same lane of an output
// block.
void use_depthwise_mode(const Config& config, Term& term);
Stencil with_depthwise_mode(const Config& config, Stencil stencil);

// What an input less its zero point may be.
Span centred_range(IntType type, int zero_point);

// For a stencil that has its terms and scales, and whose exact sums can reach so far. It sets the range to
// plan for, and has the sums drop low bits if they must. Refuses if even the highest place could overflow.
void bound_sums(Stencil& stencil, int64_t reach);

}  // namespace vtakit::accel
