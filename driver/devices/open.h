// Every device by its name. A board's may also name a bitstream to load, or a port: "xrt:vta.xclbin",
// "litex:1234".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driver/device.h"
#include "driver/self_test.h"

namespace vtakit {

// Those of this build.
std::vector<std::string> device_names();

// A device's name, up to any colon.
std::string device_kind(std::string_view name);

// Fails unless open_device knows the name.
void check_device_name(std::string_view name);

std::unique_ptr<Device> open_device(std::string_view name, const Config& config,
                                    const DeviceOptions& options = {});

// A board may have been built for any of `configs`. A simulator takes the first.
void self_test(std::string_view name, std::span<const KnownConfig> configs, const StepPassed& passed);

}  // namespace vtakit
