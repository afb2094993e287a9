// zip.h for a board's runner.
#include <algorithm>

#include "support/byte_reader.h"
#include "support/formats/zip.h"

namespace vtakit {
namespace {

using Content = std::span<const std::byte>;

uint32_t crc_of(Content content) {
  constexpr uint32_t kReflectedPolynomial = 0xEDB88320;
  uint32_t crc = ~0U;
  for (const std::byte byte : content) {
    crc ^= static_cast<uint32_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * kReflectedPolynomial;
  }
  return ~crc;
}

// Offsets and signatures are those of PKWARE's APPNOTE.TXT, section 4.3.
ZipStream open_stored(Content content, uint64_t entry) {
  const auto u16 = [&](uint64_t offset) { return read_at<uint16_t>(content, offset); };
  const auto u32 = [&](uint64_t offset) { return read_at<uint32_t>(content, offset); };
  require(u16(entry + 10) == 0,
          "it is compressed, and a board's runner cannot unpack it; use numpy.savez, not savez_compressed");
  const uint64_t local = u32(entry + 42);
  Content left = slice(content, local + 30 + u16(local + 26) + u16(local + 28), u32(entry + 24));
  require(crc_of(left) == u32(entry + 16), "its checksum is wrong, so the archive is damaged");
  return [left](std::span<std::byte> part) mutable {
    std::ranges::copy(slice(left, 0, part.size()), part.begin());
    left = left.subspan(part.size());
  };
}

}  // namespace

std::vector<ZipMember> zip_members(Content content) {
  require(content.size() <= INT32_MAX, "a board's runner reads no archive past 2 GiB; use numpy.save");
  const auto u16 = [&](uint64_t offset) { return read_at<uint16_t>(content, offset); };
  const size_t end = as_text(content).rfind("PK\5\6");
  require(end != std::string_view::npos, "the archive is cut short: it has no directory");
  std::vector<ZipMember> members(u16(end + 10));
  uint64_t entry = read_at<uint32_t>(content, end + 16);
  for (ZipMember& member : members) {
    require(as_text(slice(content, entry, 4)) == "PK\1\2", "the archive's directory is damaged");
    member = {std::string(as_text(slice(content, entry + 46, u16(entry + 28)))),
              read_at<uint32_t>(content, entry + 24), [=] { return open_stored(content, entry); }};
    entry += 46 + u16(entry + 28) + u16(entry + 30) + u16(entry + 32);
  }
  return members;
}

}  // namespace vtakit
