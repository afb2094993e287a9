#include "hardware/rtl/sources.h"

#include <algorithm>

#include "support/error.h"
#include "support/files.h"
#include "support/output_folder.h"

namespace vtakit::rtl {
namespace {

std::vector<SourceFile> built_in_files() {
  return {
#include "modules.inc"
  };
}

std::vector<SourceFile> files_in(const std::filesystem::path& folder) {
  std::vector<SourceFile> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (entry.path().extension() == ".sv") files.push_back({entry.path().filename(), read_text_file(entry)});
  }
  require(!files.empty(), "{} is no folder of .sv files", folder.string());
  return files;
}

}  // namespace

std::vector<SourceFile> sources(const Config& config, const std::filesystem::path& folder) {
  std::vector<SourceFile> files = folder.empty() ? built_in_files() : files_in(folder);
  SourceFile package = isa_package(config);
  std::erase_if(files, [&](const SourceFile& file) { return file.name == package.name; });
  std::ranges::sort(files, {}, [](const SourceFile& file) {
    return std::pair(!file.name.ends_with("_pkg.sv"), file.name);
  });
  files.insert(files.begin(), std::move(package));
  return files;
}

void write_sources(const std::vector<SourceFile>& files, const std::filesystem::path& folder) {
  OutputFolder own{folder, "rtl", {"sources.f"}};
  for (const SourceFile& file : files) own.patterns.push_back(file.name);
  OutputSet written(own);
  std::string list;
  for (const auto& [name, text] : files) {
    written.add(name, text);
    list += name + "\n";
  }
  written.add("sources.f", list);
  written.commit();
}

}  // namespace vtakit::rtl
