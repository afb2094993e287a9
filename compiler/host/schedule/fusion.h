// Joins kernels, so that the tensor between them need not pass through memory.
#pragma once

#include <span>

#include "compiler/host/kernel/kernel.h"

namespace vtakit::kernel {

// In both functions, the consumer's inputs at positions `links` read the producer's only output. They may see
// it under another shape.

// Whether the joint kernel is likely to be faster than the two. Never for kernels with run-time sizes.
bool worth_fusing(const Kernel& producer, const Kernel& consumer, std::span<const int> links);

// The joint kernel takes the producer's inputs, then the consumer's other inputs, and has the consumer's
// outputs.
Kernel fuse(const Kernel& producer, const Kernel& consumer, std::span<const int> links);

}  // namespace vtakit::kernel
