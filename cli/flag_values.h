// Takes apart the text that a flag was given.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/command.h"
#include "support/text.h"

namespace vtakit::cli {

// A UsageError unless `value` is one of `choices`.
inline void require_choice(std::string_view flag, const std::string& value,
                           const std::vector<std::string>& choices) {
  if (std::ranges::count(choices, value) > 0) return;
  throw UsageError(fmt::format("{} takes one of {}; not '{}'", flag, join(choices, ", "), value));
}

// NAME=VALUE. The value follows the last '=', since a name may hold one too.
inline std::pair<std::string, std::string> split_setting(std::string_view usage, const std::string& text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos || equals == 0)
    throw UsageError(fmt::format("write {}, not '{}'", usage, text));
  return {text.substr(0, equals), text.substr(equals + 1)};
}

// Empty unless the text is numbers with one of `separators` between each two.
template <typename T>
std::vector<T> split_numbers(const std::string& text, std::string_view separators) {
  std::vector<T> numbers;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find_first_of(separators, begin), text.size());
    const auto [stop, error] =
        std::from_chars(text.data() + begin, text.data() + end, numbers.emplace_back());
    if (error != std::errc() || stop != text.data() + end) return {};
    begin = end + 1;
  }
  return numbers;
}

// From one to `most` numbers, or a UsageError that shows `usage`.
template <typename T>
std::vector<T> parse_numbers(std::string_view usage, const std::string& text, char separator, size_t most) {
  std::vector<T> numbers = split_numbers<T>(text, {&separator, 1});
  if (numbers.empty() || numbers.size() > most)
    throw UsageError(fmt::format("write {}, not '{}'", usage, text));
  return numbers;
}

}  // namespace vtakit::cli
