// Tile programs as text, for `vtakit inspect --ir tiles` and for messages.
#pragma once

#include <string>

#include "compiler/vta/schedule/tile_program.h"

namespace vtakit::accel {

// Such as "in3" or "sum0".
std::string tile_name(const TileProgram& program, TileId tile);

std::string to_string(const TileProgram& program, const TileOp& op);

// An indented line for each op.
std::string to_string(const TileProgram& program);

}  // namespace vtakit::accel
