#include "support/staged_files.h"

#include <sys/stat.h>

#include <cstdio>
#include <optional>
#include <tuple>

#include "support/file_descriptor.h"
#include "support/files.h"

namespace vtakit {
namespace {

namespace fs = std::filesystem;

// An unnamed file lasts only while it is open, and a process may often have only 1,024 open.
constexpr size_t kMaxUnnamedFiles = 128;
constexpr int kMaxLinkHops = 40;

// As with `--report /dev/stdout >> log`, where a rename would lose the log. An empty file is replaced like
// any other, which keeps what the program prints out of it.
std::FILE* own_stream_to(const struct stat& file) {
  for (std::FILE* stream : {stdout, stderr}) {
    struct stat status{};
    if (::fstat(::fileno(stream), &status) == 0 && status.st_dev == file.st_dev &&
        status.st_ino == file.st_ino)
      return stream;
  }
  return nullptr;
}

// The file that `path` leads to, which need not exist, in a folder that does.
fs::path make_way_to(const fs::path& path) {
  std::error_code error;
  fs::path target = fs::absolute(path);
  for (int hop = 0; hop < kMaxLinkHops && fs::is_symlink(target, error); ++hop)
    target = target.parent_path() / fs::read_symlink(target);
  target = fs::weakly_canonical(target, error);
  if (!error) fs::create_directories(target.parent_path(), error);
  if (error) fail("cannot write {}: {}", path.string(), error.message());
  return target;
}

}  // namespace

class StagedFiles::TemporaryFile {
 public:
  explicit TemporaryFile(fs::path path) : path_(std::move(path)) {}
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    if (!name_.empty()) ::unlink(name_.c_str());
  }

  void fill(std::span<const std::byte> content) {
    struct stat old{};
    const bool exists = ::stat(path_.c_str(), &old) == 0;
    require(path_.has_filename() && !(exists && S_ISDIR(old.st_mode)),
            "cannot write {}: it is a folder; name a file", path_.string());
    stream_ = exists && !(S_ISREG(old.st_mode) && old.st_size == 0) ? own_stream_to(old) : nullptr;
    if (stream_ != nullptr || (exists && !S_ISREG(old.st_mode))) {
      in_place_.emplace(content.begin(), content.end());
      return;
    }
    target_ = make_way_to(path_);
    // An unnamed file can get a name only through /proc.
    if (::access("/proc/self/fd", X_OK) == 0) file_ = {target_.parent_path(), O_WRONLY | O_TMPFILE};
    if (!file_.is_open()) {
      take_free_name([&](const fs::path& name) {
        file_ = {name, O_WRONLY | O_CREAT | O_EXCL};
        return file_.is_open();
      });
    }
    if (exists) {
      // As far as this user and this file system allow.
      std::ignore =
          ::fchown(file_.get(), old.st_uid, old.st_gid) == 0 || ::fchown(file_.get(), -1, old.st_gid) == 0;
      ::fchmod(file_.get(), old.st_mode & ACCESSPERMS);
    }
    check(write_to_descriptor(file_.get(), content) && ::fsync(file_.get()) == 0);
  }

  void write_in_place() const {
    if (!in_place_) return;
    if (stream_ != nullptr) {
      check(std::fflush(stream_) == 0 && write_to_descriptor(::fileno(stream_), *in_place_));
    } else {
      const FileDescriptor file(path_, O_WRONLY);
      check(file.is_open() && write_to_descriptor(file.get(), *in_place_));
    }
  }

  void name_and_close() {
    if (file_.is_open() && name_.empty()) {
      const std::string unnamed = fmt::format("/proc/self/fd/{}", file_.get());
      take_free_name([&](const fs::path& name) {
        return ::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
      });
    }
    file_ = {};
  }

  void rename() {
    check(in_place_ || ::rename(name_.c_str(), target_.c_str()) == 0);
    name_.clear();
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) fail_on_file("write", path_);
  }

  // Threads, containers and machines that share the folder may share the process number too.
  template <typename Create>
  void take_free_name(Create create) {
    for (int serial = 0; name_.empty(); ++serial) {
      const fs::path name = target_.parent_path() / fmt::format(".vtakit-{}-{}.tmp", ::getpid(), serial);
      if (create(name)) name_ = name;
      check(!name_.empty() || errno == EEXIST);
    }
  }

  fs::path path_;  // as the user gave it
  fs::path target_;
  fs::path name_;  // of the temporary file, while it has one
  FileDescriptor file_;
  std::optional<Bytes> in_place_;
  std::FILE* stream_ = nullptr;
};

StagedFiles::StagedFiles() = default;
StagedFiles::~StagedFiles() = default;

void StagedFiles::add(const fs::path& path, std::span<const std::byte> content) {
  std::list<TemporaryFile> added;
  added.emplace_back(path).fill(content);
  if (staged_.size() >= kMaxUnnamedFiles) added.back().name_and_close();
  staged_.splice(staged_.end(), added);
}

void StagedFiles::add(const fs::path& path, std::string_view text) {
  add(path, std::as_bytes(std::span(text)));
}

void StagedFiles::commit() {
  // All that needs room comes before the first rename.
  for (const TemporaryFile& file : staged_) file.write_in_place();
  for (TemporaryFile& file : staged_) file.name_and_close();
  for (TemporaryFile& file : staged_) file.rename();
  staged_.clear();
}

}  // namespace vtakit
