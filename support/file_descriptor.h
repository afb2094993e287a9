// An open file that closes with the object.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <span>
#include <utility>

#include "support/error.h"

namespace vtakit {

class FileDescriptor {
 public:
  FileDescriptor() = default;
  // Takes over what a system call returned.
  explicit FileDescriptor(int number) : number_(number) {}
  // On failure it is not open, and errno says why.
  FileDescriptor(const std::filesystem::path& path, int flags)
      : number_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor() {
    if (is_open()) ::close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int get() const { return number_; }

 private:
  int number_ = -1;
};

// On failure, errno says why.
inline bool write_to_descriptor(int descriptor, std::span<const std::byte> content) {
  while (!content.empty()) {
    const ssize_t written = ::write(descriptor, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    content = content.subspan(std::max<ssize_t>(written, 0));
  }
  return true;
}

// "cannot write out/a.npy: No space left on device"
[[noreturn]] inline void fail_on_file(std::string_view action, const std::filesystem::path& path) {
  const char* cause = std::strerror(errno);
  fail("cannot {} {}: {}", action, path.string(), cause);
}

}  // namespace vtakit
