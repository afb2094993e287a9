// The accelerator's two IRs for a module, as `vtakit inspect --ir` prints them.
#pragma once

#include <string>

#include "runtime/module/module.h"

namespace vtakit::cli {

std::string list_layers(const runtime::Module& module);

// A module does not store tile programs, so they are made again from its layers and schedules. Fails unless
// they give the module's own instructions.
std::string list_tiles(const runtime::Module& module);

}  // namespace vtakit::cli
