#include "cli/board_selftest.h"

#include <vector>

#include "api/compile.h"
#include "boards/board.h"
#include "cli/flag_values.h"
#include "driver/devices/open.h"
#include "runtime/remote/remote.h"
#include "support/error.h"

namespace vtakit::cli {
namespace {

std::vector<KnownConfig> candidates(const std::string& config) {
  if (!config.empty()) return {{config, resolve_config(config).config}};
  std::vector<KnownConfig> known;
  for (const Preset& preset : presets()) known.push_back({std::string(preset.name), preset.config});
  for (const Board& board : built_in_boards()) known.push_back({board.name, board.config});
  return known;
}

}  // namespace

void selftest_board(const std::string& device, const std::string& config) {
  if (remote::is_address(device)) {
    const api::CompileRequest wanted{config.empty() ? NamedConfig{} : resolve_config(config)};
    remote::run_self_test(remote::parse_address(device), api::for_device(wanted, device).target,
                          candidates(config));
    return fmt::print("{} passed.\n", device);
  }
  require_choice("--device", device_kind(device), device_names());
  self_test(device, candidates(config), print_step);
  const bool is_simulator = device == "sim" || device == "rtl";
  fmt::print("{} passed.{}\n", device,
             is_simulator ? " It is a simulator: for a board, give --device uio, xrt or litex." : "");
}

}  // namespace vtakit::cli
