// Names as users type them on a command line: with `*`, `?` and `[...]`, as in a shell.
#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

namespace vtakit {

// The names that match. A pattern that is itself a name, or matches none, stands for itself alone.
inline std::vector<std::string> expand_pattern(const std::string& pattern,
                                               std::span<const std::string> names) {
  std::vector<std::string> matches;
  if (std::ranges::count(names, pattern) == 0) {
    std::ranges::copy_if(names, std::back_inserter(matches), [&](const std::string& name) {
      return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    });
  }
  return matches.empty() ? std::vector{pattern} : matches;
}

}  // namespace vtakit
