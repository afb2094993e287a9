// The stored form of a manifest, in each of its versions.
#pragma once

#include "compiler/vta/stored/archive.h"
#include "compiler/vta/stored/manifest.h"

namespace vtakit::stored {

// Reads any version into an empty manifest, or writes the latest. It does not check what it reads.
void transfer(Archive& archive, Manifest& manifest);

}  // namespace vtakit::stored
