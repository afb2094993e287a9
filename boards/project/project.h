// The folder that builds a bitstream for a board: the RTL, the vendor's scripts, and the steps to load it.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "boards/board.h"
#include "hardware/rtl/sources.h"

namespace vtakit::project {

inline constexpr const char* kConfigFile = "config.json";

// Names are paths within the folder. Fails unless the config fits the board.
std::vector<rtl::SourceFile> files_for(const Board& board, const Config& config);

// Leaves alone the files that are as they should be, so that make sees what changed. Unless `replace`, it
// fails, with nothing written, if the folder has other content under one of the names.
void write(std::span<const rtl::SourceFile> files, const std::filesystem::path& folder, bool replace);

}  // namespace vtakit::project
