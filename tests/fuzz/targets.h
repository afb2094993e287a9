// The fuzz targets: one for each kind of file that vtakit reads. docs/limits.md says how to run them.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "simulator/random/dice.h"

namespace vtakit::fuzz {

using random_programs::Dice;

struct Target {
  std::string_view name;
  // May raise an Error. Any other exception, a crash or a sanitizer's report is a fault in the reader.
  void (*read)(const std::string& input);
  // Well-formed inputs to start from.
  std::vector<std::string> (*seeds)();
  // Makes one change that keeps the input's structure.
  void (*mutate)(std::string& input, Dice& dice);
};

extern const Target kOnnx, kTflite, kOneFlow, kModule, kNpy, kConfig, kSchedule, kStream;
inline constexpr const Target* kTargets[] = {&kOnnx, &kTflite, &kOneFlow,  &kModule,
                                             &kNpy,  &kConfig, &kSchedule, &kStream};

const Target& find_target(std::string_view name);

// tests/fuzz/findings, which has a folder for each target.
std::filesystem::path findings_dir();
// The file's bytes; for a name that ends in .onnxtxt, those of the model that it gives in ONNX's text syntax.
std::string read_input(const std::filesystem::path& path);

// For the targets' own use.

inline std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }
// The path of `name` in a folder that is this process's own.
std::filesystem::path scratch_path(const std::string& name);
// In the order of their names; none if there is no such folder.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);
// For what must hold of any input that a reader accepts. Raises an exception that is no Error.
void insist(bool condition, const std::string& what);

}  // namespace vtakit::fuzz
