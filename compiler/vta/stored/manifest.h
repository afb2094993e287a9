// What a module's verify section holds: each layer's definition, and where its operands lie on the device.
#pragma once

#include <span>

#include "compiler/vta/emit/program.h"

namespace vtakit::stored {

struct Manifest {
  accel::Network network;
  std::vector<accel::Launch> launches;  // one for each segment; their cycles are not stored
};

// In the latest version.
Bytes serialize(Manifest manifest);

// Of any version. Fails unless its layers pass accel::verify.
Manifest parse_manifest(std::span<const std::byte> section);

}  // namespace vtakit::stored
