#include "support/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "support/error.h"
#include "support/file_descriptor.h"
#include "support/staged_files.h"

namespace vtakit {
namespace {

namespace fs = std::filesystem;

std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  std::u16string units(bytes.size() / 2, 0);
  for (size_t i = 0; i < units.size(); ++i) {
    const auto high = static_cast<uint8_t>(bytes[2 * i + (big_endian ? 0 : 1)]);
    const auto low = static_cast<uint8_t>(bytes[2 * i + (big_endian ? 1 : 0)]);
    units[i] = static_cast<char16_t>(high << 8 | low);
  }
  return fs::path(units).string();
}

}  // namespace

Bytes read_file(const fs::path& path, int64_t max_bytes) {
  const FileDescriptor file(path, O_RDONLY);
  struct stat status{};
  if (!file.is_open() || ::fstat(file.get(), &status) != 0) fail_on_file("read", path);
  const auto check_size = [&](int64_t size_bytes) {
    if (size_bytes > max_bytes) fail("{} is larger than the limit of {} bytes", path.string(), max_bytes);
  };
  check_size(status.st_size);

  // A pipe reports no size, so read until the end whatever the size said.
  Bytes content(status.st_size + 1);
  size_t filled = 0;
  while (true) {
    if (filled == content.size()) content.resize(2 * filled + 4096);
    const ssize_t count = ::read(file.get(), content.data() + filled, content.size() - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_on_file("read", path);
    filled += std::max<ssize_t>(count, 0);
    check_size(static_cast<int64_t>(filled));
  }
  content.resize(filled);
  return content;
}

std::string read_text_file(const fs::path& path, int64_t max_bytes) {
  const Bytes content = read_file(path, max_bytes);
  const std::string_view raw(reinterpret_cast<const char*>(content.data()), content.size());
  const bool big_endian = raw.starts_with("\xFE\xFF") || (raw.size() > 1 && raw[0] == 0 && raw[1] != 0);
  const bool little_endian = raw.starts_with("\xFF\xFE") || (raw.size() > 1 && raw[0] != 0 && raw[1] == 0);
  std::string text;
  try {
    text = big_endian || little_endian ? utf16_to_utf8(raw, big_endian) : std::string(raw);
  } catch (const fs::filesystem_error&) {
    fail("{} is not a text file", path.string());
  }
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

void write_file(const fs::path& path, std::span<const std::byte> content) {
  StagedFiles staged;
  staged.add(path, content);
  staged.commit();
}

void write_file(const fs::path& path, std::string_view text) {
  write_file(path, std::as_bytes(std::span(text)));
}

}  // namespace vtakit
