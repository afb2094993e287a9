// Why work stays off the accelerator. That is an answer, not a fault: the host does the work, and the report
// gives the reason. An Error is a fault, and nothing here catches one.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace vtakit::accel {

struct Reason {
  std::string text;  // for people; no code parses it
  // The name of the extension that would let the accelerator do the work, if one would.
  std::string missing_extension;

  bool operator==(const Reason&) const = default;
};

// Carries a Reason from deep inside a check to the refusal_of() around it.
struct Refusal {
  Reason reason;
};

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<const Args&...> text, const Args&... args) {
  throw Refusal{{fmt::vformat(text, fmt::make_format_args(args...))}};
}

template <typename... Args>
void refuse_unless(bool condition, fmt::format_string<const Args&...> text, const Args&... args) {
  if (!condition) refuse(text, args...);
}

inline Reason lacks_extension(std::string_view extension) {
  return {fmt::format("the config lacks the {} extension", extension), std::string(extension)};
}

// Runs `check`, and returns the reason if it refuses.
template <typename Check>
std::optional<Reason> refusal_of(Check&& check) {
  try {
    std::forward<Check>(check)();
    return std::nullopt;
  } catch (Refusal& refusal) {
    return std::move(refusal.reason);
  }
}

}  // namespace vtakit::accel
