// The layer IR as text, as `vtakit inspect --ir layers` shows it.
#pragma once

#include <string>

#include "compiler/vta/ir/layer.h"

namespace vtakit::accel {

std::string to_string(const Network& network);

}  // namespace vtakit::accel
