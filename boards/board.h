// What vtakit knows about an FPGA board. Each is one JSON file, whose keys docs/boards.md lists.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "hardware/config/config.h"
#include "hardware/resources/resources.h"

namespace vtakit {

enum class BoardFamily : uint8_t { kZynq7000, kZynqUltraScale, kCycloneV, kAlveo, kEcp5 };

// The port through which the accelerator reaches DRAM.
struct MemoryPort {
  std::string name;  // the vendor's; on an ECP5, LiteDRAM's for the DRAM chip
  bool is_axi3 = false;
  int width_bits = 0;
  bool coherent = false;  // with the host's caches
  // The constants to drive on AxCACHE and AxPROT.
  int cache = 0;
  int protection = 0;
  // The port reaches the first `reach_bytes` of DRAM, at their physical addresses plus `address_offset`.
  int64_t reach_bytes = 0;
  int64_t address_offset = 0;
};

struct HostProcessor {
  std::string name;
  std::string target;  // for `compile --target`
  int cores = 1;
  int mhz = 0;
  // Assumed rates, from which the host's time is estimated.
  double macs_per_core_cycle = 0;
  double bytes_per_cycle = 0;
  double launch_microseconds = 0;
};

// A clock input of the FPGA, for a family whose processor lends it none.
struct Oscillator {
  std::string pin;
  int mhz = 0;
};

// The rates that the accelerator's clock can be given. Whether a design meets timing at one is another
// matter.
struct BoardClock {
  int min_mhz = 1;
  int max_mhz = 1;
  std::optional<int> pll_mhz;  // where the clock is a Zynq's I/O PLL's, divided by a whole number
};

struct Board {
  std::string name;    // its file's, less ".json"
  std::string source;  // what load_board gives it for, from any folder
  std::string title;
  BoardFamily family = BoardFamily::kZynq7000;
  std::string part;
  // Vivado's board part without its version, the start of the Vitis platform's name, or the platform in
  // litex-boards. It may be empty.
  std::string vendor_name;
  std::string loader_name;  // openFPGALoader's, for an ECP5 board
  std::string fan_pin;      // where the processor drives a fan through the FPGA; else empty
  Resources capacity;
  std::optional<int64_t> registers_address;  // physical; Vitis and LiteX assign their own
  std::optional<Oscillator> oscillator;
  BoardClock clock;
  MemoryPort port;
  HostProcessor host;
  Config config;  // one that fits, with the board's clock and bus
};

// In the order of their names.
std::vector<Board> built_in_boards();

// A built-in board's name, or the path of a board file.
Board load_board(const std::string& name_or_path);

// What `--config` means.
struct NamedConfig {
  Config config;
  std::optional<Board> board;  // the one that was named, or that the config's BASE names
  std::string note;            // for the user, if a file takes keys from `classic` without saying so
};

// A preset, a built-in board, or the path of a config or board file.
NamedConfig resolve_config(const std::string& name_or_path);

// A config's keys, whose BASE may also be a board or a board's file.
NamedConfig resolve_config_keys(const Json& json, const std::filesystem::path& folder = {});

// What a BASE in a file of `folder` refers to. A path is looked for from the working directory, then from
// there.
std::string locate_base(const std::string& base, const std::filesystem::path& folder);

}  // namespace vtakit
