// The file of --waves. Verilator's writer removes whatever is at its path and ignores a full disk, so it gets
// a scratch file, which is checked and then copied.
#pragma once

#include <functional>
#include <string>

#include "api/run.h"

namespace vtakit::cli {

using api::DeviceOpener;

// Runs `body`, which opens a device with the function given and closes it again. Unless `path` is empty, the
// device's waves go there, also after a failure, which they may explain.
void recording_waves(const std::string& path, const std::function<void(const DeviceOpener&)>& body);

}  // namespace vtakit::cli
