#include "cli/waves.h"

#include <endian.h>
#include <sys/mman.h>

#include <cstdlib>

#include "driver/devices/open.h"
#include "support/byte_reader.h"
#include "support/file_descriptor.h"
#include "support/files.h"
#include "support/staged_files.h"

namespace vtakit::cli {
namespace {

// An FST file is a row of blocks: a type, then a big-endian length that counts itself. The writer's last
// block is the design's hierarchy, which has one of three types by its compression.
bool is_whole_fst(std::span<const std::byte> content) {
  int type = 0;
  while (content.size() > sizeof(uint64_t)) {
    type = read_at<uint8_t>(content, 0);
    const uint64_t length = be64toh(read_at<uint64_t>(content, 1));
    if (length < sizeof length || length >= content.size()) return false;
    content = content.subspan(1 + length);
  }
  return content.empty() && (type == 4 || type == 6 || type == 7);
}

class WaveScratch {
 public:
  std::unique_ptr<Device> open(const std::string& name, const Config& config, DeviceOptions options) {
    std::error_code error;
    place_ = std::filesystem::temp_directory_path(error);
    if (error) place_ = "/tmp";
    // The writer maps a file as it starts, and would die of SIGBUS if that had no room.
    constexpr uintmax_t kStartingBytes = 16 << 20;
    require(std::filesystem::space(place_, error).available >= kStartingBytes,
            "there is no room for the waves in {}; make room, or set TMPDIR", place_.string());
    std::string folder = place_ / "vtakit-waves-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) fail_on_file("create", folder);
    // Open files need no names, and without them a kill leaves nothing.
    const auto remove = [](const std::string* path) {
      std::error_code ignored;
      std::filesystem::remove_all(*path, ignored);
    };
    const std::unique_ptr<const std::string, decltype(remove)> remover(&folder, remove);
    options.waves_path = folder + "/waves.fst";
    std::unique_ptr<Device> device = open_device(name, config, options);
    file_ = {options.waves_path, O_RDONLY};
    if (!file_.is_open()) fail_on_file("write", options.waves_path);
    return device;
  }

  // A model with no layer on the accelerator opens no device, and has no waves.
  void copy_to(const std::string& path) const {
    if (!file_.is_open()) return;
    const auto size_bytes = static_cast<size_t>(lseek(file_.get(), 0, SEEK_END));
    void* const start = mmap(nullptr, size_bytes, PROT_READ, MAP_PRIVATE, file_.get(), 0);
    if (start == MAP_FAILED && size_bytes > 0) fail_on_file("write", path);
    const auto unmap = [&](void* address) { munmap(address, size_bytes); };
    const std::unique_ptr<void, decltype(unmap)> mapping(size_bytes > 0 ? start : nullptr, unmap);
    const std::span content(static_cast<const std::byte*>(mapping.get()), size_bytes);
    require(is_whole_fst(content), "cannot write {}: the waves did not fit in {}; make room, or set TMPDIR",
            path, place_.string());
    write_file(path, content);
  }

 private:
  std::filesystem::path place_;
  FileDescriptor file_;
};

}  // namespace

void recording_waves(const std::string& path, const std::function<void(const DeviceOpener&)>& body) {
  if (path.empty()) return body(open_device);
  StagedFiles().add(path, "");  // A path that cannot be written should not cost a long run.
  WaveScratch scratch;
  try {
    body(std::bind_front(&WaveScratch::open, &scratch));
  } catch (const Error& error) {
    with_context(fmt::format("{}\nBesides", error.what()), [&] { scratch.copy_to(path); });
    throw;
  }
  scratch.copy_to(path);
}

}  // namespace vtakit::cli
