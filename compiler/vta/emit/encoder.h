// Turns a tile program into instructions, and puts its weights and constants in the image.
#pragma once

#include "compiler/vta/emit/addresses.h"
#include "compiler/vta/emit/stream.h"
#include "compiler/vta/schedule/tile_program.h"

namespace vtakit::accel {

// Returns the index of the program's last STORE.
int64_t encode_tiles(const TileProgram& program, const Addresses& addresses, StreamBuilder& stream);

// The cycles that the timing model gives for the program as a launch of its own.
int64_t time_tiles(const Config& config, const TileProgram& program);

}  // namespace vtakit::accel
