// Hands passes from the ALU to the array, which can requantise each row as it leaves. No result changes.
#pragma once

#include "compiler/vta/lower/pass.h"

namespace vtakit::accel {

// For a config with fused_requantize.
void fuse_with_products(const Stencil& stencil, Passes& passes);

}  // namespace vtakit::accel
