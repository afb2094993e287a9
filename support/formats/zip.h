// Reads ZIP archives: through libzip (zip.cc), or in a board's static runner, which has no libraries, only
// those that are not compressed (zip_stored.cc).
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace vtakit {

// Fills its argument with a member's next bytes. It fails past the end, and at the end if the checksum is
// wrong.
using ZipStream = std::function<void(std::span<std::byte>)>;

struct ZipMember {
  std::string name;
  uint64_t size_bytes = 0;  // As the archive claims.
  std::function<ZipStream()> open;
};

// The content must outlive the members.
std::vector<ZipMember> zip_members(std::span<const std::byte> content);

}  // namespace vtakit
