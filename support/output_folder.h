// Folders in which a command chooses the files' names. A hidden record there holds a hash of each file that
// it wrote, so that the next run replaces its own files, all of them, and nobody else's.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "support/staged_files.h"

namespace vtakit {

using Paths = std::vector<std::filesystem::path>;

struct OutputFolder {
  std::filesystem::path path;
  std::string command;  // The record is `.vtakit-COMMAND`.
  // Every name that the command may write, as for fnmatch with FNM_EXTMATCH. One may start with a subfolder.
  std::vector<std::string> patterns;
  // Where the folder has no record: whether a file's content shows that the command wrote it.
  std::function<bool(const std::filesystem::path&)> recognises;
};

// The regular files that bear those names now, whoever wrote them.
Paths existing_files(const OutputFolder& folder);

// Fails if any of them is not as the command left it.
void require_replaceable(const OutputFolder& folder);

// Fails if one of `outputs` is one of `inputs`, under whatever name.
void require_not_read(const Paths& outputs, const Paths& inputs);

// The files of one run, which take the place of all of an earlier run's or of none.
class OutputSet {
 public:
  explicit OutputSet(OutputFolder folder) : folder_(std::move(folder)) {}

  void add(const std::string& name, std::span<const std::byte> content);
  void add(const std::string& name, std::string_view text);

  // Fails as require_replaceable does, except for a file that has its new content already.
  void commit();

 private:
  OutputFolder folder_;
  StagedFiles staged_;
  std::map<std::string, uint64_t> hashes_;  // by name
};

}  // namespace vtakit
