// Plans the passes that take a stencil's sums to the layer's results.
#pragma once

#include "compiler/vta/lower/rescale.h"

namespace vtakit::accel {

struct EpiloguePlan {
  Passes passes;
  // What kAddResidual adds: the array multiplies the residual by a whole number.
  std::optional<Term> residual;
  // The sums end as the results plus this. Without wide stores, it makes a 16-bit result's low byte that of
  // the low plane.
  int result_offset = 0;

  int scratch_tiles() const;
};

// Refuses if no passes keep the arithmetic contract. Of the config, only the extensions count.
EpiloguePlan plan_epilogue(const Extensions& extensions, const std::vector<Activation>& activations,
                           const Stencil& stencil, const std::vector<Stage>& stages);

}  // namespace vtakit::accel
