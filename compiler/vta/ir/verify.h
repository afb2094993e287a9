// The layer IR's invariants. Placement's result and each stored module are held to them.
#pragma once

#include "compiler/vta/ir/layer.h"

namespace vtakit::accel {

// Fails unless each layer's shapes, types and stages agree, and it reads only what its launch has.
void verify(const Network& network);

}  // namespace vtakit::accel
