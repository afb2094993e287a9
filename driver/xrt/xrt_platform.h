// The `xrt` device's platform: a card that AMD's XRT manages, with memory of its own.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "driver/platform.h"

namespace vtakit::xrt_driver {

inline constexpr std::string_view kPluginFile = "libvtakit_xrt.so";

// Loads the xclbin, or else $VTAKIT_XCLBIN, on the card that $VTAKIT_XRT_CARD names, or else the first.
std::unique_ptr<Platform> open_platform(const std::filesystem::path& xclbin);

}  // namespace vtakit::xrt_driver
