#include "support/output_folder.h"

#define XXH_INLINE_ALL
#include <fnmatch.h>
#include <sys/file.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <set>

#include "support/file_descriptor.h"
#include "support/files.h"

namespace vtakit {
namespace {

namespace fs = std::filesystem;

// The lines of a record: "HASH NAME".
using RecordLines = std::set<std::string>;

fs::path record_path(const OutputFolder& folder) { return folder.path / (".vtakit-" + folder.command); }

std::string record_line(const std::string& name, uint64_t hash) {
  return fmt::format("{:016x} {}", hash, name);
}

std::string record_text(const RecordLines& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  return text;
}

RecordLines read_record(const OutputFolder& folder) {
  RecordLines lines;
  std::error_code ignored;
  if (!fs::is_regular_file(record_path(folder), ignored)) return lines;
  const std::string text = read_text_file(record_path(folder));
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    if (end > start) lines.insert(text.substr(start, end - start));
    start = end + 1;
  }
  return lines;
}

uint64_t hash_of_file(const fs::path& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) fail_on_file("read", path);
  XXH64_state_t state;
  XXH64_reset(&state, 0);
  std::vector<char> block(1 << 16);
  while (const size_t count = std::fread(block.data(), 1, block.size(), file.get()))
    XXH64_update(&state, block.data(), count);
  return XXH64_digest(&state);
}

std::set<std::string> existing_names(const OutputFolder& folder) {
  std::set<std::string> names;
  for (const fs::path pattern : folder.patterns) {
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(folder.path / pattern.parent_path(), ignored)) {
      const fs::path name = pattern.parent_path() / entry.path().filename();
      if (::fnmatch(pattern.c_str(), name.c_str(), FNM_EXTMATCH) == 0 && entry.is_regular_file(ignored))
        names.insert(name);
    }
  }
  return names;
}

// A line for each existing file. Fails on one that is neither the command's own nor among `arriving`.
RecordLines claim_existing(const OutputFolder& folder, const RecordLines& arriving) {
  const RecordLines recorded = read_record(folder);
  RecordLines claimed;
  for (const std::string& name : existing_names(folder)) {
    const fs::path path = folder.path / name;
    const std::string line = record_line(name, hash_of_file(path));
    require(recorded.contains(line) || arriving.contains(line) || fs::is_empty(path) ||
                (recorded.empty() && folder.recognises && folder.recognises(path)),
            "this would replace or remove {}, which is not on record as vtakit's or has changed since; move "
            "or delete that file, or choose another folder",
            path.string());
    claimed.insert(line);
  }
  return claimed;
}

}  // namespace

Paths existing_files(const OutputFolder& folder) {
  Paths files;
  for (const std::string& name : existing_names(folder)) files.push_back(folder.path / name);
  return files;
}

void require_replaceable(const OutputFolder& folder) { claim_existing(folder, {}); }

void require_not_read(const Paths& outputs, const Paths& inputs) {
  for (const fs::path& output : outputs) {
    std::error_code ignored;
    if (!fs::is_regular_file(output, ignored)) continue;
    const auto is_output = [&](const fs::path& input) { return fs::equivalent(output, input, ignored); };
    require(std::ranges::none_of(inputs, is_output),
            "this would replace or remove {}, which it also reads; write somewhere else", output.string());
  }
}

void OutputSet::add(const std::string& name, std::span<const std::byte> content) {
  staged_.add(folder_.path / name, content);
  hashes_[name] = XXH64(content.data(), content.size(), 0);
}

void OutputSet::add(const std::string& name, std::string_view text) {
  add(name, std::as_bytes(std::span(text)));
}

void OutputSet::commit() {
  // Runs that share the folder take turns, so that the record is that of the files.
  const FileDescriptor lock(folder_.path, O_RDONLY | O_DIRECTORY);
  ::flock(lock.get(), LOCK_EX);

  RecordLines arriving;
  for (const auto& [name, hash] : hashes_) arriving.insert(record_line(name, hash));
  RecordLines either = claim_existing(folder_, arriving);
  either.insert(arriving.begin(), arriving.end());

  // A kill between the renames leaves some files of each run, so until the last the record lists both.
  StagedFiles last;
  last.add(record_path(folder_), record_text(arriving));
  write_file(record_path(folder_), record_text(either));
  staged_.commit();
  for (const std::string& name : existing_names(folder_)) {
    const fs::path path = folder_.path / name;
    if (!hashes_.contains(name) && ::unlink(path.c_str()) != 0) fail_on_file("remove", path);
  }
  last.commit();
}

}  // namespace vtakit
