// The system calls and register accesses that the `uio` driver rests on.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace vtakit::uio {

// Tests give it a root of their own, and override the calls behind which a kernel would reach the FPGA.
class System {
 public:
  explicit System(std::filesystem::path root = "/") : root_(std::move(root)) {}
  System(const System&) = delete;
  System& operator=(const System&) = delete;
  virtual ~System() = default;

  std::filesystem::path path(const std::filesystem::path& from_root) const { return root_ / from_root; }

  // As Linux's: they fail with -1, and set errno.
  virtual int open(const std::filesystem::path& path, int flags);
  virtual ssize_t read(int descriptor, std::span<std::byte> bytes);
  virtual ssize_t write(int descriptor, std::span<const std::byte> bytes);
  virtual int poll(int descriptor, std::chrono::nanoseconds timeout);
  virtual int ioctl(int descriptor, unsigned long request, void* argument);
  virtual int mkdir(const std::filesystem::path& path);
  virtual int rmdir(const std::filesystem::path& path);

  // Of a mapped register. No access to memory moves ahead of a load, or behind a store.
  virtual uint32_t load(const volatile uint32_t* word);
  virtual void store(volatile uint32_t* word, uint32_t value);

 private:
  std::filesystem::path root_;
};

// An open file of /dev or /sys, and what is mapped of it. Its errors name the file.
class File {
 public:
  File(System& system, std::filesystem::path path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }

  // Fails if it is locked already. The lock ends with the object or its process.
  void lock();
  // In one call, as sysfs needs.
  void write(std::string_view text);
  // For as long as the object lasts.
  std::span<std::byte> map(int64_t offset_bytes, int64_t size_bytes);

 private:
  System& system_;
  std::filesystem::path path_;
  int descriptor_;
  std::vector<std::span<std::byte>> mappings_;
};

// Raises errno as "cannot `action` `path`", with the remedy where permission is what is lacking.
[[noreturn]] void fail_on(std::string_view action, const std::filesystem::path& path);

bool is_present(const std::filesystem::path& path);
// In the order of their names; none if the folder is missing.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

// A sysfs attribute, less its newline. A number is decimal, or hexadecimal after 0x.
std::string read_attribute(const std::filesystem::path& path);
uint64_t read_number(const std::filesystem::path& path);

}  // namespace vtakit::uio
