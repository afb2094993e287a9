#include "support/formats/json_input.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "support/text.h"

namespace vtakit {

void rethrow_under_key(const Error& error, std::string_view key, std::string_view context) {
  const auto* inner = dynamic_cast<const KeyError*>(&error);
  KeyPath keys = inner != nullptr ? inner->keys() : KeyPath();
  keys.emplace(keys.begin(), key);
  throw KeyError(fmt::format("{}{}{}", context, context.empty() ? "" : ": ", error.what()), keys);
}

Json with_known_keys(const Json& object, const std::vector<std::string>& known) {
  Json respelt = Json::object();
  for (const auto& entry : object.items()) {
    const std::string& key = entry.key();
    at_key(key, [&] {
      const auto name = std::ranges::find(known, to_upper(key), to_upper);
      if (name == known.end()) fail(R"(unknown key "{}"; did you mean "{}"?)", key, nearest_word(key, known));
      require(respelt.emplace(*name, Json(entry.value())).second, "the key {} is given twice; keep one",
              *name);
    });
  }
  return respelt;
}

std::optional<double> to_number(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (!value.is_string()) return std::nullopt;
  const auto& text = value.get_ref<const std::string&>();
  const size_t start = std::min(text.find_first_not_of(" \t+"), text.size());
  double number = 0;
  const auto [end, error] = std::from_chars(text.data() + start, text.data() + text.size(), number);
  const bool is_all = text.find_first_not_of(" \t", end - text.data()) == std::string::npos;
  return error == std::errc() && is_all && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::optional<int> to_whole_number(const Json& value, int min, int max) {
  const std::optional<double> number = to_number(value);
  if (!number || *number < min || *number > max || *number != std::floor(*number)) return std::nullopt;
  // In quotes, "1.000" is a thousand to half the world, so it is refused where a thousand would do too.
  if (value.is_string() && *number != 0 && *number * 1000 >= min && *number * 1000 <= max) {
    const auto& text = value.get_ref<const std::string&>();
    if (text.substr(0, text.find_last_not_of(" \t") + 1).ends_with(".000")) return std::nullopt;
  }
  return static_cast<int>(*number);
}

}  // namespace vtakit
