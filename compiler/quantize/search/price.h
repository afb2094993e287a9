// Says what the chosen widths cost in cycles.
#pragma once

#include "compiler/quantize/search/widen.h"

namespace vtakit::quantize {

// Fills in `result.search`. The first of `tried` has the narrowest widths.
void describe_widths(const Calibrated& model, std::span<const Tried> tried, const Tried& chosen, Bench& bench,
                     Result& result);

}  // namespace vtakit::quantize
