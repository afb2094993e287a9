#include "driver/uio/system.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <utility>

#include "support/byte_reader.h"
#include "support/error.h"
#include "support/files.h"

namespace vtakit::uio {
namespace {

namespace fs = std::filesystem;

// On ARM, C++'s fence orders accesses only as other cores see them, and the FPGA is none of those.
void order_accesses() {
#if defined(__arm__) || defined(__aarch64__)
  asm volatile("dsb sy" ::: "memory");
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

}  // namespace

int System::open(const fs::path& path, int flags) { return ::open(path.c_str(), flags); }

ssize_t System::read(int descriptor, std::span<std::byte> bytes) {
  return ::read(descriptor, bytes.data(), bytes.size());
}

ssize_t System::write(int descriptor, std::span<const std::byte> bytes) {
  return ::write(descriptor, bytes.data(), bytes.size());
}

int System::poll(int descriptor, std::chrono::nanoseconds timeout) {
  pollfd readable{.fd = descriptor, .events = POLLIN};
  const std::lldiv_t time = std::lldiv(timeout.count(), std::nano::den);
  const timespec limit{.tv_sec = static_cast<time_t>(time.quot), .tv_nsec = static_cast<long>(time.rem)};
  return ::ppoll(&readable, 1, &limit, nullptr);
}

int System::ioctl(int descriptor, unsigned long request, void* argument) {
  return ::ioctl(descriptor, request, argument);
}

int System::mkdir(const fs::path& path) { return ::mkdir(path.c_str(), 0755); }

int System::rmdir(const fs::path& path) { return ::rmdir(path.c_str()); }

uint32_t System::load(const volatile uint32_t* word) {
  const uint32_t value = *word;
  order_accesses();
  return value;
}

void System::store(volatile uint32_t* word, uint32_t value) {
  order_accesses();
  *word = value;
}

File::File(System& system, fs::path path, int flags)
    : system_(system), path_(std::move(path)), descriptor_(system.open(path_, flags | O_CLOEXEC)) {
  if (descriptor_ < 0) fail_on("open", path_);
}

File::~File() {
  for (const std::span<std::byte> mapping : mappings_) ::munmap(mapping.data(), mapping.size());
  ::close(descriptor_);
}

void File::lock() {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return;
  if (errno != EWOULDBLOCK) fail_on("lock", path_);
  fail("the accelerator is in use by another process or session; 'fuser -v {}' names it", path_.string());
}

void File::write(std::string_view text) {
  if (system_.write(descriptor_, std::as_bytes(std::span(text))) < 0) fail_on("write", path_);
}

std::span<std::byte> File::map(int64_t offset_bytes, int64_t size_bytes) {
  const auto size = static_cast<size_t>(size_bytes);
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, offset_bytes);
  if (start == MAP_FAILED) fail_on("map", path_);
  return mappings_.emplace_back(static_cast<std::byte*>(start), size);
}

void fail_on(std::string_view action, const fs::path& path) {
  const int cause = errno;
  require(cause != EACCES && cause != EPERM,
          "no permission to {} {}; load the design with its project's 'make load', run as root, or install "
          "the udev rules in docs/drivers.md",
          action, path.string());
  fail("cannot {} {}: {}", action, path.string(), std::strerror(cause));
}

bool is_present(const fs::path& path) { return ::access(path.c_str(), F_OK) == 0; }

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, missing)) entries.push_back(entry);
  std::ranges::sort(entries);
  return entries;
}

std::string read_attribute(const fs::path& path) {
  std::string text(as_text(read_file(path)));
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

uint64_t read_number(const fs::path& path) {
  const std::string text = read_attribute(path);
  const bool is_hexadecimal = text.starts_with("0x");
  const char* const end = text.data() + text.size();
  uint64_t number = 0;
  const auto [stop, error] =
      std::from_chars(text.data() + (is_hexadecimal ? 2 : 0), end, number, is_hexadecimal ? 16 : 10);
  require(error == std::errc() && stop == end, "{} holds '{}', which is no number", path.string(), text);
  return number;
}

}  // namespace vtakit::uio
