// The steps that a schedule took, and the file that keeps them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace vtakit::kernel {

// A call of one of Schedule's functions, with its arguments sorted by kind.
struct Step {
  std::string function;
  std::vector<std::string> names;
  std::vector<int64_t> numbers;

  bool operator==(const Step&) const = default;
};

using Trace = std::vector<Step>;

// "split(y.i0, 16, 0)"
std::string to_string(const Step& step);

void save_trace(const std::filesystem::path& path, const Trace& trace);
Trace load_trace(const std::filesystem::path& path);

}  // namespace vtakit::kernel
