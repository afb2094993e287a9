// The parameters of one accelerator, and the sizes that follow from them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/formats/json.h"

namespace vtakit {

// Additions to the base ISA. docs/isa.md defines each.
struct Extensions {
  bool requantize = false;
  bool pad_value = false;
  bool depthwise = false;
  bool lookup = false;
  bool overwrite = false;
  bool wide_store = false;
  bool interpolate = false;
  bool packed_weights = false;
  bool fused_requantize = false;
  bool fused_residual = false;
  bool sliding_window = false;
  bool max_mode = false;
  bool reduce = false;
  bool gather_weights = false;
  bool interleave = false;

  bool operator==(const Extensions&) const = default;
};

using ExtensionFlag = bool Extensions::*;

struct ExtensionSwitch {
  std::string_view name;
  ExtensionFlag enabled;
};

// Fingerprints hash the names in this order, so a new switch goes last.
inline constexpr std::array kExtensionSwitches{
    ExtensionSwitch{"requantize", &Extensions::requantize},
    ExtensionSwitch{"pad_value", &Extensions::pad_value},
    ExtensionSwitch{"depthwise", &Extensions::depthwise},
    ExtensionSwitch{"lookup", &Extensions::lookup},
    ExtensionSwitch{"overwrite", &Extensions::overwrite},
    ExtensionSwitch{"wide_store", &Extensions::wide_store},
    ExtensionSwitch{"interpolate", &Extensions::interpolate},
    ExtensionSwitch{"packed_weights", &Extensions::packed_weights},
    ExtensionSwitch{"fused_requantize", &Extensions::fused_requantize},
    ExtensionSwitch{"fused_residual", &Extensions::fused_residual},
    ExtensionSwitch{"sliding_window", &Extensions::sliding_window},
    ExtensionSwitch{"max_mode", &Extensions::max_mode},
    ExtensionSwitch{"reduce", &Extensions::reduce},
    ExtensionSwitch{"gather_weights", &Extensions::gather_weights},
    ExtensionSwitch{"interleave", &Extensions::interleave},
};

std::string_view name_of(ExtensionFlag extension);

// What "all" means in this release.
Extensions all_extensions();

// The values are the ISA's memory ids. A decoded instruction may hold one that is not listed.
enum class Memory : uint8_t {
  kUop = 0,
  kWgt = 1,
  kInp = 2,
  kAcc = 3,
  kOut = 4,
  kAcc8Bit = 5,
  kTable = 6,
  kWgt4Bit = 7,
  kOutLow = 8,
  kOutHigh = 9,
  kScale = 10,
  kWgtRows = 11,
  kWgtColumns = 12,
};

// How the timed models answer the bus. An ideal memory has one latency and no banks.
enum class DramKind : uint8_t { kIdeal, kDdr3, kDdr4 };
inline constexpr std::array<std::string_view, 3> kDramKindNames{"ideal", "ddr3", "ddr4"};

// The defaults describe the original VTA. Buffer sizes are log2 of bytes, widths log2 of bits.
struct Config {
  int log_inp_width = 3;
  int log_wgt_width = 3;
  int log_acc_width = 5;
  int log_batch = 0;
  int log_block_in = 4;
  int log_block_out = 4;
  int log_uop_buff_size = 15;
  int log_inp_buff_size = 15;
  int log_wgt_buff_size = 18;
  int log_acc_buff_size = 17;
  int log_insn_queue_depth = 9;
  int log_token_queue_depth = 10;
  Extensions extensions;

  // These change how fast a program runs, never what it does.
  int log_bus_width = 6;
  int log_burst_beats = 4;
  int dram_latency = 32;
  int clock_mhz = 100;
  int log_outstanding_bursts = 3;
  int products_per_dsp = 2;
  DramKind dram = DramKind::kIdeal;
  int dram_contention = 0;  // the percentage of the bandwidth that other masters take

  bool operator==(const Config&) const = default;

  int batch() const { return 1 << log_batch; }
  int block_in() const { return 1 << log_block_in; }
  int block_out() const { return 1 << log_block_out; }
  int macs_per_step() const { return batch() * block_in() * block_out(); }
  int bus_bytes() const { return 1 << (log_bus_width - 3); }
  int burst_beats() const { return 1 << log_burst_beats; }
  int outstanding_bursts() const { return 1 << log_outstanding_bursts; }
  int insn_queue_depth() const { return 1 << log_insn_queue_depth; }
  int token_queue_depth() const { return 1 << log_token_queue_depth; }

  // The size in DRAM of one element: the unit of an instruction's addresses, sizes and strides.
  int log_element_bytes(Memory memory) const;
  int64_t element_bytes(Memory memory) const { return int64_t{1} << log_element_bytes(memory); }
  // Elements in the buffer that the memory addresses.
  int log_depth(Memory memory) const;
  int64_t depth(Memory memory) const { return int64_t{1} << log_depth(memory); }
};

// A preset never changes once it is released.
Config classic_config();
Config extended_config();
Config modern_config();

struct Preset {
  std::string_view name;
  Config config;
};

std::span<const Preset> presets();
// In any letter case.
std::optional<Config> find_preset(std::string_view name);
// "classic, extended, modern"
std::string preset_names();

// Fails with the key at fault unless this is a machine that vtakit can model.
void validate(const Config& config);

// A preset's name, or the path of a JSON file.
Config load_config(const std::string& preset_or_path);

// Keys that are left out keep the values of the preset named by BASE, or else the original's.
Config config_from_json(const Json& json);
// The same from `base`, whatever BASE says.
Config with_keys(const Config& base, const Json& json);
// Every key, with the extensions listed by name, so that it means the same in every release.
Json config_to_json(const Config& config);

// The keys whose values make up the fingerprint.
std::vector<std::string_view> fingerprint_keys();

// Equal for two configs when every program runs alike on both, speed aside.
uint32_t fingerprint(const Config& config);

// "LOG_BLOCK_IN is 4, not 3" for each setting behind a difference of fingerprints.
std::string describe_mismatch(const Config& actual, const Config& wanted);

// "1x16x16, 64-bit bus, no extensions"
std::string summarize(const Config& config);

}  // namespace vtakit
