// Writes files that belong together: none takes its place until all are on the disk.
#pragma once

#include <cstddef>
#include <filesystem>
#include <list>
#include <span>
#include <string_view>

namespace vtakit {

class StagedFiles {
 public:
  StagedFiles();
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;
  // What was not committed is gone without trace. So it is after a kill, where the file system has unnamed
  // files.
  ~StagedFiles();

  // Creates missing folders. A file that is replaced keeps its permissions, and a symbolic link its target.
  void add(const std::filesystem::path& path, std::span<const std::byte> content);
  void add(const std::filesystem::path& path, std::string_view text);

  // Renames each over its file. Devices, pipes and this process's own output are written in place.
  void commit();

 private:
  class TemporaryFile;
  std::list<TemporaryFile> staged_;
};

}  // namespace vtakit
