// Plans the passes that take a stencil's sums to the layer's results.
#pragma once

#include <array>

#include "compiler/vta/lower/rescale.h"

namespace vtakit::accel {

struct EpiloguePlan {
  std::vector<Pass> passes;
  // What kAddResidual adds: the array multiplies the residual by a whole number.
  std::optional<Term> residual;
  std::optional<std::array<int8_t, 256>> table;  // in the order that LOOKUP indexes it

  bool uses_scratch() const;
};

// Refuses if no passes keep the arithmetic contract. Of the config, only the extensions count.
EpiloguePlan plan_epilogue(const Extensions& extensions, const std::vector<Activation>& activations,
                           const Stencil& stencil, const std::vector<Stage>& stages);

}  // namespace vtakit::accel
