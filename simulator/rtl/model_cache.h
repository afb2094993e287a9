// Builds a config's RTL with Verilator on first use, and keeps the result.
#pragma once

#include <filesystem>

#include "hardware/config/config.h"

namespace vtakit::rtl {

struct BuildOptions {
  bool waves = false;
  bool coverage = false;
  std::filesystem::path source_folder;  // of .sv files to use in place of those built in
  std::filesystem::path cache_folder;
};

// $VTAKIT_CACHE, or else `vtakit` in the user's cache folder.
std::filesystem::path default_cache_folder();

// The path of a shared library with the interface of bridge/bridge.h. Of several processes or threads that
// want the same one, one builds it and the others wait. An interrupted build or a damaged file is redone.
std::filesystem::path build_model(const Config& config, const BuildOptions& options);

}  // namespace vtakit::rtl
