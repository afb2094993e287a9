// The share of the left side's zero point in a product of two activations, worked out on the device.
#pragma once

#include "compiler/vta/lower/pass.h"

namespace vtakit::accel {

// They add it to sums that hold all the products. There are none unless the stencil has column sums.
Passes correct_by_column_sums(const Stencil& stencil);

// The stencil's terms, in their order, as kAddColumnSums runs them.
std::vector<Term> column_sum_terms(const Stencil& stencil);

}  // namespace vtakit::accel
