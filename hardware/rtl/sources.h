// The accelerator's SystemVerilog. The program carries this folder's files, and writes one more for the
// config.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "hardware/config/config.h"

namespace vtakit::rtl {

struct SourceFile {
  std::string name;
  std::string text;
};

// vta_isa_pkg.sv: the config's sizes, the instruction formats and the register map.
SourceFile isa_package(const Config& config);

// All that vta_top needs, packages first. Given a folder, its .sv files stand in for those built in.
std::vector<SourceFile> sources(const Config& config, const std::filesystem::path& folder = {});

// Writes the files, and sources.f, which lists them in order.
void write_sources(const std::vector<SourceFile>& files, const std::filesystem::path& folder);

}  // namespace vtakit::rtl
