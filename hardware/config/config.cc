#include "hardware/config/config.h"

#include <algorithm>
#include <climits>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "hardware/isa/array_mode.h"
#include "support/error.h"
#include "support/formats/json_input.h"
#include "support/integers.h"
#include "support/text.h"

namespace vtakit {
namespace {

struct Key {
  std::string_view name;
  int Config::* value;
  int min;
  int max;
  bool affects_programs = true;
};

// Fingerprints hash the keys that affect programs, in this order.
constexpr std::array<Key, 19> kKeys{{
    {"LOG_INP_WIDTH", &Config::log_inp_width, 3, 3},
    {"LOG_WGT_WIDTH", &Config::log_wgt_width, 3, 3},
    {"LOG_ACC_WIDTH", &Config::log_acc_width, 5, 5},
    {"LOG_BATCH", &Config::log_batch, 0, 3},
    {"LOG_BLOCK_IN", &Config::log_block_in, 2, 7},
    {"LOG_BLOCK_OUT", &Config::log_block_out, 2, 7},
    {"LOG_UOP_BUFF_SIZE", &Config::log_uop_buff_size, 4, 22},
    {"LOG_INP_BUFF_SIZE", &Config::log_inp_buff_size, 3, 24},
    {"LOG_WGT_BUFF_SIZE", &Config::log_wgt_buff_size, 5, 26},
    {"LOG_ACC_BUFF_SIZE", &Config::log_acc_buff_size, 5, 24},
    {"LOG_INSN_QUEUE_DEPTH", &Config::log_insn_queue_depth, 0, 16},
    {"LOG_TOKEN_QUEUE_DEPTH", &Config::log_token_queue_depth, 0, 16},
    {"LOG_BUS_WIDTH", &Config::log_bus_width, 6, 9, false},
    {"LOG_BURST_BEATS", &Config::log_burst_beats, 0, 8, false},
    {"DRAM_LATENCY", &Config::dram_latency, 1, 10000, false},
    {"CLOCK_MHZ", &Config::clock_mhz, 1, 10000, false},
    {"LOG_OUTSTANDING_BURSTS", &Config::log_outstanding_bursts, 1, 8, false},
    {"PRODUCTS_PER_DSP", &Config::products_per_dsp, 1, 2, false},
    {"DRAM_CONTENTION", &Config::dram_contention, 0, 90, false},
}};

// The original's other names for the keys above. The specific key wins where a file has both.
constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kAliases{{
    {"LOG_BLOCK", "LOG_BLOCK_IN"},
    {"LOG_BLOCK", "LOG_BLOCK_OUT"},
    {"HW_FREQ", "CLOCK_MHZ"},
}};

constexpr std::array kOtherKeys{"BASE",          "EXTENSIONS",        "DRAM",         "TARGET", "HW_VER",
                                "LOG_OUT_WIDTH", "LOG_OUT_BUFF_SIZE", "HW_CLK_TARGET"};

constexpr Config kExtended{
    .extensions = {
        .requantize = true, .pad_value = true, .depthwise = true, .lookup = true, .overwrite = true}};

constexpr Config kModern = [] {
  Config config = kExtended;
  config.extensions.wide_store = true;
  config.extensions.interpolate = true;
  config.extensions.packed_weights = true;
  config.extensions.fused_requantize = true;
  config.extensions.fused_residual = true;
  config.extensions.sliding_window = true;
  config.extensions.max_mode = true;
  config.extensions.reduce = true;
  config.extensions.gather_weights = true;
  config.extensions.interleave = true;
  return config;
}();

constexpr std::array kPresets{Preset{"classic", Config{}}, Preset{"extended", kExtended},
                              Preset{"modern", kModern}};

std::vector<std::string> names_of_presets() {
  std::vector<std::string> names;
  for (const Preset& preset : kPresets) names.emplace_back(preset.name);
  return names;
}

void check_range(std::string_view name, int value, const Key& key) {
  if (key.min == key.max) {
    require(value == key.min,
            "{} is {}, but only 8-bit operands with 32-bit sums are supported: set it to {}", name, value,
            key.min);
  }
  require(value >= key.min && value <= key.max, "{} is {}; it must be from {} to {}", name, value, key.min,
          key.max);
}

std::string to_text(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

int to_integer(std::string_view key, const Json& value) {
  const std::optional<int> number = to_whole_number(value, INT_MIN, INT_MAX);
  if (!number) fail("{} is {}; it must be a whole number", key, value.dump());
  return *number;
}

// The position of `word` among `choices`, ignoring case.
size_t choose(std::string_view key, const std::string& word, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, to_upper(word), to_upper);
  if (found == choices.end()) {
    fail(R"({} has the unknown value "{}"; did you mean "{}"? The choices are {})", key, word,
         nearest_word(word, choices), join(choices, ", "));
  }
  return found - choices.begin();
}

std::vector<std::string> extension_names(const Extensions& extensions) {
  std::vector<std::string> names;
  for (const auto& [name, enabled] : kExtensionSwitches) {
    if (extensions.*enabled) names.emplace_back(name);
  }
  return names;
}

std::string describe(const Extensions& extensions) {
  return extensions == Extensions{} ? "none" : join(extension_names(extensions), "+");
}

// A list of names, one name, "all" or "none".
Extensions to_extensions(const Json& value) {
  if (to_upper(to_text(value)) == "ALL") return all_extensions();
  if (to_upper(to_text(value)) == "NONE") return {};
  require(!value.is_object() && !value.is_number() && !value.is_boolean(),
          "EXTENSIONS must be a list of names, such as [\"requantize\"]");
  const std::vector<std::string> known = extension_names(all_extensions());
  Extensions extensions;
  for (const Json& name : value) {
    extensions.*kExtensionSwitches[choose("EXTENSIONS", to_text(name), known)].enabled = true;
  }
  return extensions;
}

// The file's values by their keys in upper case. Every key is a known one.
Json known_entries(const Json& json) {
  require(json.is_object(), "a config is a JSON object, such as {{\"LOG_BLOCK\": 4}}");
  std::vector<std::string> known(kOtherKeys.begin(), kOtherKeys.end());
  for (const auto& [alias, name] : kAliases) known.emplace_back(alias);
  for (const Key& key : kKeys) known.emplace_back(key.name);
  return with_known_keys(json, known);
}

}  // namespace

std::string_view name_of(ExtensionFlag extension) {
  return std::ranges::find(kExtensionSwitches, extension, &ExtensionSwitch::enabled)->name;
}

Extensions all_extensions() {
  Extensions extensions;
  for (const ExtensionSwitch& extension : kExtensionSwitches) extensions.*extension.enabled = true;
  return extensions;
}

int Config::log_element_bytes(Memory memory) const {
  switch (memory) {
    case Memory::kUop: return micro_op_layout(*this).total_bits() <= 32 ? 2 : 3;
    case Memory::kWgt: return log_block_out + log_block_in + log_wgt_width - 3;
    case Memory::kWgt4Bit: return log_element_bytes(Memory::kWgt) - 1;
    case Memory::kInp: return log_batch + log_block_in + log_inp_width - 3;
    case Memory::kAcc: return log_batch + log_block_out + log_acc_width - 3;
    case Memory::kOut:
    case Memory::kOutLow:
    case Memory::kOutHigh:
    case Memory::kAcc8Bit: return log_batch + log_block_out + log_inp_width - 3;
    case Memory::kTable: return 2;
    case Memory::kScale: return log_block_out + 3;
    case Memory::kWgtRows: return log_block_in;
    case Memory::kWgtColumns: return log_block_out;
  }
  fail("unknown memory id {}", static_cast<int>(memory));
}

int Config::log_depth(Memory memory) const {
  switch (memory) {
    case Memory::kUop: return log_uop_buff_size - log_element_bytes(memory);
    case Memory::kWgt:
    case Memory::kWgtRows:
    case Memory::kWgtColumns:
    case Memory::kWgt4Bit: return log_wgt_buff_size - log_element_bytes(Memory::kWgt);
    case Memory::kInp: return log_inp_buff_size - log_element_bytes(memory);
    case Memory::kAcc:
    case Memory::kOut:
    case Memory::kOutLow:
    case Memory::kOutHigh:
    case Memory::kAcc8Bit: return log_acc_buff_size - log_element_bytes(Memory::kAcc);
    case Memory::kTable: return ceil_log2(extensions.interpolate ? kSegments : kLookupElements);
    case Memory::kScale: return ceil_log2(kScaleElements);
  }
  fail("unknown memory id {}", static_cast<int>(memory));
}

Config classic_config() { return {}; }

Config extended_config() { return kExtended; }

Config modern_config() { return kModern; }

std::span<const Preset> presets() { return kPresets; }

std::optional<Config> find_preset(std::string_view name) {
  for (const Preset& preset : kPresets) {
    if (to_upper(preset.name) == to_upper(name)) return preset.config;
  }
  return std::nullopt;
}

std::string preset_names() { return join(names_of_presets(), ", "); }

void validate(const Config& config) {
  for (const Key& key : kKeys) check_range(key.name, config.*key.value, key);
  for (const Memory memory : {Memory::kWgt, Memory::kInp, Memory::kAcc}) {
    require(config.log_depth(memory) >= 1,
            "LOG_{0}_BUFF_SIZE is too small for two {0} elements of {1} bytes; raise it to {2} or more",
            name_of(memory), config.element_bytes(memory), config.log_element_bytes(memory) + 1);
  }
  const int micro_op_bits = micro_op_layout(config).total_bits();
  require(micro_op_bits <= 64, "the buffers are so deep that a micro-op needs {} bits, past 64; shrink one",
          micro_op_bits);
}

Config load_config(const std::string& preset_or_path) {
  if (const auto preset = find_preset(preset_or_path)) return *preset;
  std::error_code error;
  require(std::filesystem::exists(preset_or_path, error), "config \"{}\" is neither a preset ({}) nor a file",
          preset_or_path, preset_names());
  return from_json_file(preset_or_path, config_from_json);
}

Config config_from_json(const Json& json) {
  const Json base = known_entries(json).value("BASE", Json("classic"));
  const size_t preset = at_key("BASE", [&] { return choose("BASE", to_text(base), names_of_presets()); });
  return with_keys(kPresets[preset].config, json);
}

Config with_keys(const Config& base, const Json& json) {
  const Json entries = known_entries(json);
  const auto read = [&](std::string_view name, const auto& reader) {
    if (entries.contains(name)) at_key(name, [&] { reader(entries.at(name)); });
  };

  Config config = base;
  for (const Key& key : kKeys) {
    std::string_view given = key.name;
    for (const auto& [alias, name] : kAliases) {
      if (name == key.name && !entries.contains(name)) given = alias;
    }
    read(given, [&](const Json& value) {
      config.*key.value = to_integer(given, value);
      check_range(given, config.*key.value, key);
    });
  }
  read("EXTENSIONS", [&](const Json& names) { config.extensions = to_extensions(names); });
  read("DRAM", [&](const Json& kind) {
    const std::vector<std::string> kinds(kDramKindNames.begin(), kDramKindNames.end());
    config.dram = static_cast<DramKind>(choose("DRAM", to_text(kind), kinds));
  });

  // The original's remaining keys change nothing here, but a slip in one should not pass unseen.
  read("TARGET", [](const Json& target) {
    choose("TARGET", to_text(target), {"sim", "tsim", "pynq", "ultra96", "zcu104", "de10nano", "intelfocl"});
  });
  read("HW_VER",
       [](const Json& version) { choose("HW_VER", to_text(version), {"0.0.0", "0.0.1", "0.0.2"}); });
  read("LOG_OUT_WIDTH", [&](const Json& width) {
    require(to_integer("LOG_OUT_WIDTH", width) == config.log_inp_width,
            "LOG_OUT_WIDTH is {}; it must equal LOG_INP_WIDTH, {}", width.dump(), config.log_inp_width);
  });
  validate(config);
  return config;
}

Json config_to_json(const Config& config) {
  Json json;
  for (const Key& key : kKeys) json[std::string(key.name)] = config.*key.value;
  json["DRAM"] = kDramKindNames[static_cast<size_t>(config.dram)];
  json["EXTENSIONS"] = extension_names(config.extensions);
  return json;
}

std::vector<std::string_view> fingerprint_keys() {
  std::vector<std::string_view> names{"EXTENSIONS"};
  for (const Key& key : kKeys) {
    if (key.affects_programs) names.push_back(key.name);
  }
  return names;
}

uint32_t fingerprint(const Config& config) {
  // FNV-1a. An extension that is off adds nothing, so a new switch leaves existing fingerprints alone.
  uint32_t hash = 2166136261U;
  const auto mix = [&](int byte) { hash = (hash ^ static_cast<uint32_t>(byte)) * 16777619U; };
  for (const Key& key : kKeys) {
    if (key.affects_programs) mix(config.*key.value);
  }
  for (const std::string& name : extension_names(config.extensions)) std::ranges::for_each(name, mix);
  return hash;
}

std::string describe_mismatch(const Config& actual, const Config& wanted) {
  std::vector<std::string> differences;
  for (const Key& key : kKeys) {
    if (key.affects_programs && actual.*key.value != wanted.*key.value) {
      differences.push_back(fmt::format("{} is {}, not {}", key.name, actual.*key.value, wanted.*key.value));
    }
  }
  if (actual.extensions != wanted.extensions) {
    differences.push_back(
        fmt::format("EXTENSIONS is {}, not {}", describe(actual.extensions), describe(wanted.extensions)));
  }
  return join(differences, "; ");
}

std::string summarize(const Config& config) {
  std::string extensions = describe(config.extensions);
  if (config.extensions == Extensions{}) extensions = "no extensions";
  if (config.extensions == kExtended.extensions) extensions = "extended ISA";
  if (config.extensions == kModern.extensions) extensions = "modern ISA";
  return fmt::format("{}x{}x{}, {}-bit bus, {}", config.batch(), config.block_in(), config.block_out(),
                     8 * config.bus_bytes(), extensions);
}

}  // namespace vtakit
