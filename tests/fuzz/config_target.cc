// Configs, board files and space files. Each input is tried as all three.
#include <nlohmann/json.hpp>

#include "boards/fit.h"
#include "explore/space.h"
#include "hardware/isa/encoding.h"
#include "support/formats/json_input.h"
#include "tests/fuzz/bundle.h"
#include "tests/fuzz/mutate.h"
#include "tests/testing/fixtures.h"

namespace vtakit::fuzz {
namespace {

void use_config(const Config& config) {
  const Encoding encoding(config);
  estimate_resources(config);
  summarize(config);
  insist(config_from_json(config_to_json(config)) == config, "the config changed when it was saved again");
}

void read_space(const Json& json) {
  const explore::Space space(json, std::nullopt);
  explore::Coordinates last;
  for (const explore::Axis& axis : space.axes()) last.push_back(static_cast<int>(axis.labels.size()) - 1);
  use_config(space.config_at(last));
}

void read_config_input(const std::string& input) {
  const std::filesystem::path path = write_folder({{"config.json", input}}) / "config.json";
  const bool is_space = error_of([&] { visit_json_file(path, read_space); }) == "no error";
  try {
    const NamedConfig named = resolve_config(path);
    use_config(named.config);
    if (named.board) fit_problems(named.config, *named.board);
  } catch (const Error&) {
    if (!is_space) throw;
  }
}

std::vector<std::string> config_seeds() {
  std::vector<std::string> seeds{
      config_to_json(classic_config()).dump(), config_to_json(extended_config()).dump(2),
      std::string("\xef\xbb\xbf// The original's keys.\r\n") +
          R"({"TARGET": "sim", "HW_FREQ": "100", /**/ "log_block": 5,})",
      std::string("\xff\xfe{\0}\0", 6),
      R"({"base": ["classic", "ultra96"], "LOG_BLOCK": [3, 4], "EXTENSIONS": [["lookup"], "none", "all"]})"};
  for (const char* name : {"board.json", "config.json", "space.json"})
    seeds.push_back(read_input(source_dir() / "tests/compatibility/v1" / name));
  for (const std::filesystem::path& path : entries_of(source_dir() / "boards")) {
    if (path.extension() == ".json") seeds.push_back(read_input(path));
  }
  return seeds;
}

}  // namespace

const Target kConfig{"config", read_config_input, config_seeds, mutate_text};

}  // namespace vtakit::fuzz
