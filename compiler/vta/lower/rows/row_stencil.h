// What the strategies along the channels share.
#pragma once

#include "compiler/vta/lower/rows/row_plan.h"
#include "compiler/vta/lower/strategy.h"

namespace vtakit::accel {

// Refuses unless the config has the extensions that the steps use, and the rows are not too long for 32 bits.
void check_rows(const LayerContext& context);

// The operand's stored bytes times `weight`. With a weight of one, the steps start from its stored integers,
// and with any other from their multiples plus a constant.
Term stored_integers(const LayerContext& context, const Operand& operand, int8_t weight);

// The array brings `input` into the sums, and the steps turn those into `results`, which `meaning` makes
// real.
Stencil row_stencil(const LayerContext& context, Term input, RowPlan plan, Span results, Affine meaning);

}  // namespace vtakit::accel
