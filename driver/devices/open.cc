#include "driver/devices/open.h"

#include <algorithm>
#include <array>

#include "driver/litex/litex_platform.h"
#include "driver/platform.h"
#include "driver/sim_device.h"
#include "driver/uio/uio_platform.h"
#include "support/error.h"
#include "support/text.h"

#ifndef VTAKIT_FOR_BOARD
#include "driver/devices/rtl_device.h"
#include "driver/xrt/xrt_platform.h"
#endif

namespace vtakit {
namespace {

struct Request {
  std::string_view argument;  // what follows the colon
  const Config& config;
  const DeviceOptions& options;
};

struct DeviceKind {
  std::string_view name;
  bool takes_argument;
  // Null for `sim`, which has no registers.
  std::unique_ptr<Platform> (*open_platform)(const Request&);
};

std::unique_ptr<Platform> open_uio(const Request& request) {
  // It has no state, and outlives even a device that a static destructor closes.
  static auto& system = *new uio::System();
  return uio::open_platform(system, request.argument);
}

constexpr std::array kDeviceKinds{
    DeviceKind{"sim", false, nullptr},
#ifndef VTAKIT_FOR_BOARD
    DeviceKind{"rtl", false,
               [](const Request& request) { return open_rtl_platform(request.config, request.options); }},
    DeviceKind{"xrt", true,
               [](const Request& request) { return xrt_driver::open_platform(request.argument); }},
#endif
    DeviceKind{"uio", true, open_uio},
    DeviceKind{"litex", true, [](const Request& request) { return litex::open_platform(request.argument); }},
};

std::string_view argument_of(std::string_view name) {
  return name.substr(std::min(device_kind(name).size() + 1, name.size()));
}

const DeviceKind& find_kind(std::string_view name) {
  const auto* kind = std::ranges::find(kDeviceKinds, device_kind(name), &DeviceKind::name);
  if (kind == kDeviceKinds.end()) {
    fail("there is no accelerator device \"{}\"; the choices are {}", name, join(device_names(), ", "));
  }
  require(name == kind->name || kind->takes_argument, "the device {} takes no bitstream, so \"{}\" is none",
          kind->name, name);
  return *kind;
}

}  // namespace

std::vector<std::string> device_names() {
  std::vector<std::string> names;
  for (const DeviceKind& kind : kDeviceKinds) names.emplace_back(kind.name);
  return names;
}

std::string device_kind(std::string_view name) { return std::string(name.substr(0, name.find(':'))); }

void check_device_name(std::string_view name) { find_kind(name); }

std::unique_ptr<Device> open_device(std::string_view name, const Config& config,
                                    const DeviceOptions& options) {
  const DeviceKind& kind = find_kind(name);
  if (kind.open_platform == nullptr) return open_sim_device(config, options);
  return open_platform_device(config, kind.open_platform({argument_of(name), config, options}));
}

void self_test(std::string_view name, std::span<const KnownConfig> configs, const StepPassed& passed) {
  const DeviceKind& kind = find_kind(name);
  require(!configs.empty(), "the self-test needs a config that the device may have been built for");
  const Config& first = configs.front().config;
  if (kind.open_platform == nullptr) return test_device(*open_sim_device(first), passed);
  test_board([&] { return kind.open_platform({argument_of(name), first, {}}); }, configs, passed);
}

}  // namespace vtakit
