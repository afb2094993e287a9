#include "boards/board.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "boards/family.h"
#include "support/error.h"
#include "support/formats/json_input.h"
#include "support/terminal.h"
#include "support/text.h"

namespace vtakit {
namespace {

// One object of a board file, which may hold no keys but those listed.
class Section {
 public:
  Section(const Json& json, const std::vector<std::string>& keys) {
    require(json.is_object(), "it must be an object with the keys {}", join(keys, ", "));
    json_ = with_known_keys(json, keys);
  }

  bool has(const char* key) const { return json_.contains(key); }

  template <typename Read>
  auto nested(const char* key, Read read) const {
    const Json& value = at(key);
    return in_key(key, key, [&] { return read(value); });
  }

  std::string text(const char* key) const {
    if (!at(key).is_string()) refuse(key, "it must be text");
    return at(key);
  }

  std::string optional_text(const char* key) const { return has(key) ? text(key) : ""; }

  size_t choice(const char* key, const std::vector<std::string>& choices) const {
    const auto found = std::ranges::find(choices, to_upper(text(key)), to_upper);
    if (found == choices.end()) refuse(key, "the choices are " + join(choices, ", "));
    return found - choices.begin();
  }

  bool flag(const char* key) const {
    const std::string word = to_upper(at(key).is_string() ? text(key) : at(key).dump());
    if (word != "TRUE" && word != "FALSE") refuse(key, "it must be true or false");
    return word == "TRUE";
  }

  double positive(const char* key) const {
    const double number = to_number(at(key)).value_or(0);
    if (number <= 0) refuse(key, "it must be a number above 0");
    return number;
  }

  int integer(const char* key, int min, int max = 1'000'000'000) const {
    const std::optional<int> number = to_whole_number(at(key), min, max);
    if (!number) refuse(key, fmt::format("it must be a whole number from {} to {}", min, max));
    return *number;
  }

  int64_t address(const char* key) const {
    const std::string digits = at(key).is_string() ? to_upper(text(key)) : "";
    const char* const last = digits.data() + digits.size();
    int64_t value = -1;
    const bool parsed =
        digits.starts_with("0X") && std::from_chars(digits.data() + 2, last, value, 16).ptr == last;
    if (!parsed || value < 0) refuse(key, "it must be hexadecimal text, such as \"0x43C00000\"");
    return value;
  }

 private:
  const Json& at(const char* key) const {
    require(has(key), "the key \"{}\" is missing", key);
    return json_[key];
  }

  [[noreturn]] void refuse(const char* key, const std::string& rule) const {
    throw KeyError(fmt::format("\"{}\" is {}; {}", key, at(key).dump(), rule), {key});
  }

  Json json_;
};

Resources to_capacity(const Json& json) {
  const Section section(json, {"luts", "flip_flops", "dsps", "block_rams"});
  return {section.integer("luts", 1), section.integer("flip_flops", 1), section.integer("dsps", 1),
          section.positive("block_rams")};
}

Oscillator to_oscillator(const Json& json) {
  const Section section(json, {"pin", "mhz"});
  return {section.text("pin"), section.integer("mhz", 1, 1000)};
}

BoardClock to_clock(const Json& json, BoardClock clock) {
  const Section section(json, {"min_mhz", "max_mhz", "pll_mhz"});
  if (section.has("min_mhz")) clock.min_mhz = section.integer("min_mhz", 1, clock.max_mhz);
  if (section.has("max_mhz")) clock.max_mhz = section.integer("max_mhz", clock.min_mhz, 10000);
  if (section.has("pll_mhz")) {
    require(clock.pll_mhz.has_value(), "only a Zynq divides its clock from a PLL; remove \"pll_mhz\"");
    clock.pll_mhz = section.integer("pll_mhz", 100, 3000);
  }
  return clock;
}

MemoryPort to_port(const Json& json) {
  const Section section(json, {"name", "protocol", "width_bits", "coherent", "cache", "protection",
                               "reach_bytes", "address_offset"});
  return {.name = section.text("name"),
          .is_axi3 = section.choice("protocol", {"axi3", "axi4"}) == 0,
          .width_bits = section.integer("width_bits", 64, 1024),
          .coherent = section.flag("coherent"),
          .cache = section.integer("cache", 0, 15),
          .protection = section.integer("protection", 0, 7),
          .reach_bytes = section.address("reach_bytes"),
          .address_offset = section.has("address_offset") ? section.address("address_offset") : 0};
}

HostProcessor to_host(const Json& json) {
  const Section section(json, {"name", "target", "cores", "mhz", "macs_per_core_cycle", "bytes_per_cycle",
                               "launch_microseconds"});
  const std::vector<std::string> targets{"host", "aarch64", "armv7"};
  return {.name = section.text("name"),
          .target = targets[section.choice("target", targets)],
          .cores = section.integer("cores", 1, 1024),
          .mhz = section.integer("mhz", 1, 10000),
          .macs_per_core_cycle = section.positive("macs_per_core_cycle"),
          .bytes_per_cycle = section.positive("bytes_per_cycle"),
          .launch_microseconds = section.positive("launch_microseconds")};
}

Board to_board(const std::string& name, const std::string& source, const Json& json) {
  const Section section(json,
                        {"title", "family", "part", "vendor_name", "loader_name", "fan_pin", "resources",
                         "registers_address", "oscillator", "clock", "port", "host", "config"});
  Board board{.name = name,
              .source = source,
              .title = section.text("title"),
              .family = static_cast<BoardFamily>(
                  section.choice("family", {"zynq-7000", "zynq-ultrascale+", "cyclone-v", "alveo", "ecp5"})),
              .part = section.text("part"),
              .vendor_name = section.optional_text("vendor_name"),
              .loader_name = section.optional_text("loader_name"),
              .fan_pin = section.optional_text("fan_pin"),
              .capacity = section.nested("resources", to_capacity),
              .port = section.nested("port", to_port),
              .host = section.nested("host", to_host),
              .config = section.nested("config", config_from_json)};
  if (family_of(board).has_processor()) board.registers_address = section.address("registers_address");
  if (section.has("oscillator")) board.oscillator = section.nested("oscillator", to_oscillator);
  board.clock = family_of(board).clock;
  if (section.has("clock"))
    board.clock = section.nested("clock", [&](const Json& keys) { return to_clock(keys, board.clock); });
  return board;
}

Board board_of_file(const std::filesystem::path& file, const Json& json) {
  return to_board(file.stem(), std::filesystem::absolute(file), json);
}

// Null if there is none. Keys may be in any case.
Json value_of_key(const Json& json, std::string_view upper_key) {
  for (const auto& entry : json.items()) {
    if (to_upper(entry.key()) == upper_key) return entry.value();
  }
  return {};
}

bool is_board_file(const Json& json) { return !value_of_key(json, "PART").is_null(); }

// The name and the text of each built-in board's file.
constexpr std::pair<const char*, const char*> kBoardFiles[] = {
#include "board_files.inc"
};

std::string board_name(const std::filesystem::path& file) { return file.stem().string(); }

Board built_in_board(const char* file, const char* text) {
  return to_board(board_name(file), board_name(file), parse_json(text));
}

std::optional<Board> find_built_in(const std::string& wanted) {
  for (const auto& [file, text] : kBoardFiles) {
    if (to_upper(board_name(file)) == to_upper(wanted)) return built_in_board(file, text);
  }
  return std::nullopt;
}

std::vector<std::string> built_in_names() {
  std::vector<std::string> names;
  for (const auto& [file, text] : kBoardFiles) names.push_back(board_name(file));
  return names;
}

bool file_exists(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

Board board_of_base(const std::string& base, const std::filesystem::path& folder) {
  const std::string source = locate_base(base, folder);
  if (find_built_in(source) || file_exists(source)) {
    return in_key("BASE", "BASE is no preset, so it must be a board", [&] { return load_board(source); });
  }
  std::vector<std::string> names;
  for (const Preset& preset : presets()) names.emplace_back(preset.name);
  for (const std::string& name : built_in_names()) names.push_back(name);
  throw KeyError(
      fmt::format("BASE has the unknown value \"{}\"; did you mean \"{}\"? The choices are {}, or a "
                  "board's file",
                  base, nearest_word(base, names), join(names, ", ")),
      {"BASE"});
}

// The files that vtakit writes give every key, and so need no BASE.
bool leans_on_classic(const Json& json) {
  const auto is_missing = [&](std::string_view key) { return value_of_key(json, key).is_null(); };
  return is_missing("BASE") && std::ranges::any_of(fingerprint_keys(), is_missing);
}

}  // namespace

std::vector<Board> built_in_boards() {
  std::vector<Board> boards;
  for (const auto& [file, text] : kBoardFiles) boards.push_back(built_in_board(file, text));
  return boards;
}

Board load_board(const std::string& name_or_path) {
  if (auto board = find_built_in(name_or_path)) return *board;
  if (!file_exists(name_or_path))
    fail("board \"{}\" is neither built in ({}) nor a file", name_or_path, join(built_in_names(), ", "));
  return from_json_file(name_or_path, [&](const Json& json) { return board_of_file(name_or_path, json); });
}

NamedConfig resolve_config(const std::string& name_or_path) {
  if (const auto preset = find_preset(name_or_path)) return {*preset};
  if (const auto board = find_built_in(name_or_path)) return {board->config, board};
  if (!file_exists(name_or_path)) {
    fail("config \"{}\" is neither a preset ({}), a board ({}) nor a file", name_or_path, preset_names(),
         join(built_in_names(), ", "));
  }
  return from_json_file(name_or_path, [&](const Json& json) -> NamedConfig {
    if (is_board_file(json)) {
      const Board board = board_of_file(name_or_path, json);
      return {board.config, board};
    }
    NamedConfig named = resolve_config_keys(json, std::filesystem::path(name_or_path).parent_path());
    if (leans_on_classic(json))
      named.note = printable(name_or_path) +
                   " has no BASE, so it starts from classic, the original VTA without extensions.";
    return named;
  });
}

NamedConfig resolve_config_keys(const Json& json, const std::filesystem::path& folder) {
  const Json base = value_of_key(json, "BASE");
  if (!base.is_string() || find_preset(base.get<std::string>())) return {config_from_json(json)};
  const Board board = board_of_base(base, folder);
  return {with_keys(board.config, json), board};
}

std::string locate_base(const std::string& base, const std::filesystem::path& folder) {
  const bool is_beside =
      std::filesystem::path(base).has_extension() && !file_exists(base) && file_exists(folder / base);
  return is_beside ? (folder / base).string() : base;
}

}  // namespace vtakit
