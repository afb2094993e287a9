// What a module's verify section holds: each layer's definition, and where its operands lie on the device.
#pragma once

#include <span>

#include "compiler/vta/emit/program.h"

namespace vtakit::placement {

struct Manifest {
  accel::Network network;
  std::vector<accel::Launch> launches;  // one for each segment
};

Bytes serialize(Manifest manifest);
Manifest parse_manifest(std::span<const std::byte> section);

}  // namespace vtakit::placement
