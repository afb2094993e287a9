// Random data for a LOAD, rich in the values at which arithmetic goes wrong.
#pragma once

#include <cstddef>
#include <span>

#include "hardware/config/config.h"
#include "simulator/random/dice.h"

namespace vtakit::random_programs {

// `elements` holds whole elements of `memory`.
void fill_with_operands(const Config& config, Memory memory, Dice& dice, std::span<std::byte> elements);

}  // namespace vtakit::random_programs
