// Brings a scheduled kernel to the plain form that back ends consume.
#pragma once

#include <string>

#include "compiler/host/kernel/kernel.h"

namespace vtakit::kernel {

// The nest that gives a reduction under `loop` its initial value, and which goes just before that loop. It
// repeats the spatial loops and their guards.
Body initialisation_of(const Loop& loop, const Store& store);

// Makes every reduction's initial value a store of its own, before its outermost reduction loop.
void separate_initial_values(Body& body);

// Does that, expands unrolled and single-trip loops, simplifies, and moves guards out of loops that do not
// affect them.
Kernel lower(Kernel kernel);

}  // namespace vtakit::kernel
