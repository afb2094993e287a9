#include "compiler/vta/stored/schedule_file.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/formats/json_input.h"

namespace vtakit::accel {
namespace {

constexpr int kFormatVersion = 1;
constexpr int kLargestCount = 1 << 24;

// In the order of the enums.
constexpr std::array<std::string_view, 2> kOrders{"pixels_outer", "channels_outer"};
constexpr std::array<std::string_view, 2> kPaddings{"skip", "fill"};
constexpr std::array<std::string_view, 3> kSlides{"none", "down", "across"};

std::array<std::pair<const char*, int64_t*>, 9> count_fields(Schedule& schedule) {
  return {{{"tile_height", &schedule.tile_pixels.y},
           {"tile_width", &schedule.tile_pixels.x},
           {"tile_blocks", &schedule.tile_blocks},
           {"chunk_kernel_height", &schedule.chunk_taps.y},
           {"chunk_kernel_width", &schedule.chunk_taps.x},
           {"chunk_blocks", &schedule.chunk_blocks},
           {"input_slots", &schedule.input_slots},
           {"weight_slots", &schedule.weight_slots},
           {"sum_slots", &schedule.sum_slots}}};
}

Json to_json(Schedule schedule) {
  Json json;
  for (const auto& [key, count] : count_fields(schedule)) json[key] = *count;
  json["order"] = kOrders[static_cast<int>(schedule.order)];
  json["padding"] = kPaddings[static_cast<int>(schedule.padding)];
  if (schedule.slide != Slide::kNone) json["slide"] = kSlides[static_cast<int>(schedule.slide)];
  return json;
}

// With its keys spelt as in `example`.
Json object_like(const Json& example, const Json& json) {
  require(json.is_object(), "expected an object like {}, not {}", example.dump(), json.type_name());
  std::vector<std::string> known;
  for (const auto& entry : example.items()) known.push_back(entry.key());
  return with_known_keys(json, known);
}

const Json& member(const Json& json, const char* key) {
  require(json.contains(key), "the key \"{}\" is missing", key);
  return json[key];
}

int64_t read_count(const Json& json, const char* key) {
  const Json& value = member(json, key);
  const std::optional<int> count = to_whole_number(value, 1, kLargestCount);
  if (count) return *count;
  throw KeyError(
      fmt::format("{} is {}; it must be a whole number from 1 to {}", key, value.dump(), kLargestCount),
      {key});
}

template <typename Enum>
Enum read_choice(const Json& json, const char* key, std::span<const std::string_view> names) {
  const Json& value = member(json, key);
  const auto found = std::ranges::find_if(names, [&](std::string_view name) { return value == name; });
  at_key(key, [&] {
    require(found != names.end(), R"({} is {}; it must be "{}" or "{}")", key, value.dump(),
            fmt::to_string(fmt::join(names.first(names.size() - 1), R"(", ")")), names.back());
  });
  return static_cast<Enum>(found - names.begin());
}

LayerChoice read_layer(const std::string& name, const Json& given) {
  Json example = to_json({.slide = Slide::kAcross});
  example["strategy"] = "conv2d";
  const Json json = object_like(example, given);
  LayerChoice choice{.layer = name};
  if (json.contains("strategy")) {
    at_key("strategy", [&] {
      require(json["strategy"].is_string(), "strategy is {}; it must be a name", json["strategy"].dump());
    });
    choice.strategy = json["strategy"];
  }
  if (json.size() == json.count("strategy")) return choice;

  Schedule& schedule = choice.schedule.emplace();
  for (const auto& [key, count] : count_fields(schedule)) {
    *count = read_count(json, key);
  }
  schedule.order = read_choice<LoopOrder>(json, "order", kOrders);
  schedule.padding = read_choice<Padding>(json, "padding", kPaddings);
  if (json.contains("slide")) schedule.slide = read_choice<Slide>(json, "slide", kSlides);
  return choice;
}

}  // namespace

std::string write_schedules(const std::vector<LayerChoice>& choices) {
  // Appended, not looked up: an ordered object searches its keys one by one.
  Json::object_t layers;
  layers.reserve(choices.size());
  for (const LayerChoice& choice : choices) {
    Json& entry = layers.emplace_back(choice.layer, Json{{"strategy", choice.strategy}}).second;
    if (choice.schedule) entry.update(to_json(*choice.schedule));
  }
  return Json{{"version", kFormatVersion}, {"layers", layers}}.dump(2, ' ', false,
                                                                    Json::error_handler_t::replace) +
         "\n";
}

std::vector<LayerChoice> read_schedules(const Json& json) {
  const Json file = object_like({{"version", kFormatVersion}, {"layers", Json::object()}}, json);
  at_key("version", [&] {
    const Json& version = member(file, "version");
    require(to_number(version) == kFormatVersion, "its version is {}, and this vtakit reads {}",
            version.dump(), kFormatVersion);
  });
  return at_key("layers", [&] {
    const Json& layers = member(file, "layers");
    require(layers.is_object(), "\"layers\" must be an object with an entry for each layer's name");
    std::vector<LayerChoice> choices;
    for (const auto& entry : layers.items()) {
      const std::string& name = entry.key();
      choices.push_back(in_key(name, "layer " + name, [&] { return read_layer(name, entry.value()); }));
    }
    return choices;
  });
}

}  // namespace vtakit::accel
