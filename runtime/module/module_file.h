// The .vta file. docs/runtime.md gives the format, and the rules for changing it.
#pragma once

#include <filesystem>
#include <span>

#include "runtime/module/module.h"

namespace vtakit::runtime {

inline constexpr uint64_t kModuleVersion = 1;

bool is_module(std::span<const std::byte> content);

// Equal modules give equal bytes.
Bytes serialize_module(const Module& module);
// Refuses a file that is damaged, or of a later version.
Module parse_module(std::span<const std::byte> content);

// Errors name the file.
Module read_module(const std::filesystem::path& path);
void write_module(const std::filesystem::path& path, const Module& module);

}  // namespace vtakit::runtime
