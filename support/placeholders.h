// Messages that are written at compile time, about numbers that only a run can know.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace vtakit {

inline constexpr char kPlaceholder = '?';
// Leaves its placeholder as it is.
inline constexpr int64_t kNoNumber = INT64_MIN;

// Puts `numbers` in the message's first placeholders, in order.
inline std::string fill_placeholders(std::string_view message, std::span<const int64_t> numbers) {
  std::string text;
  auto next = numbers.begin();
  for (const char each : message) {
    const int64_t number = each == kPlaceholder && next != numbers.end() ? *next++ : kNoNumber;
    text += number == kNoNumber ? std::string(1, each) : std::to_string(number);
  }
  return text;
}

}  // namespace vtakit
