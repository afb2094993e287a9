// The three modules' timeline, in the Trace Event format that Perfetto opens.
#pragma once

#include <filesystem>

#include "report/design.h"

namespace vtakit::explore {

// One hardware batch, by the timing model. Launches follow each other with no time for the host between.
void write_trace(const std::filesystem::path& path, const Design& design);

}  // namespace vtakit::explore
