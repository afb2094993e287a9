// The `litex` device's platform: a board with DRAM of its own and no processor, behind LiteX's bridge.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "driver/platform.h"

namespace vtakit::litex {

// The system's addresses, as boards/project/templates/litex/system.py lays them out.
inline constexpr uint32_t kDramBytesAddress = 0x00;
inline constexpr uint32_t kIsSimulatedAddress = 0x04;
inline constexpr uint32_t kClearStartAddress = 0x08;
inline constexpr uint32_t kClearBytesAddress = 0x0C;
inline constexpr uint32_t kClearWordsLeftAddress = 0x10;
inline constexpr uint32_t kDramAddress = 0x4000'0000;
inline constexpr uint32_t kAcceleratorAddress = 0x8000'0000;

// `port` is the bridge's on this machine, or empty for LiteX's usual one.
std::unique_ptr<Platform> open_platform(std::string_view port);

}  // namespace vtakit::litex
