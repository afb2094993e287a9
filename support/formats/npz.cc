#include "support/formats/npz.h"

#ifndef VTAKIT_WITHOUT_ZLIB
#define ZLIB_CONST
#include <zlib.h>
#endif

#include "support/byte_reader.h"
#include "support/formats/npy.h"

namespace vtakit {
namespace {

using Content = std::span<const std::byte>;

// Offsets and signatures are those of PKWARE's APPNOTE.TXT, section 4.3.
constexpr std::string_view kLocalSignature = "PK\3\4";
constexpr std::string_view kDirectorySignature = "PK\1\2";
constexpr std::string_view kEndSignature = "PK\5\6";
constexpr uint16_t kStored = 0;

struct Member {
  std::string_view name;
  uint16_t method = kStored;
  uint32_t crc = 0;
  uint32_t unpacked_bytes = 0;
  Content packed;
};

std::vector<Member> read_directory(Content content) {
  const size_t end = as_text(content).rfind(kEndSignature);
  require(end != std::string_view::npos, "the archive is cut short: it has no directory");
  std::vector<Member> members(read_at<uint16_t>(content, end + 10));
  uint64_t entry = read_at<uint32_t>(content, end + 16);
  for (Member& member : members) {
    const auto u16 = [&](uint64_t offset) { return read_at<uint16_t>(content, offset); };
    const auto u32 = [&](uint64_t offset) { return read_at<uint32_t>(content, offset); };
    require(as_text(slice(content, entry, 4)) == kDirectorySignature, "the archive's directory is damaged");
    const uint64_t local = u32(entry + 42);
    member = {.name = as_text(slice(content, entry + 46, u16(entry + 28))),
              .method = u16(entry + 10),
              .crc = u32(entry + 16),
              .unpacked_bytes = u32(entry + 24),
              .packed = slice(content, local + 30 + u16(local + 26) + u16(local + 28), u32(entry + 20))};
    entry += 46 + u16(entry + 28) + u16(entry + 30) + u16(entry + 32);
  }
  return members;
}

#ifdef VTAKIT_WITHOUT_ZLIB

Bytes inflate_member(const Member& /*member*/) {
  fail("it is compressed, and a board's runner cannot unpack it; use numpy.savez, not savez_compressed");
}

uint32_t crc_of(Content content) {
  constexpr uint32_t kReflectedPolynomial = 0xEDB88320;
  uint32_t crc = ~0U;
  for (const std::byte byte : content) {
    crc ^= static_cast<uint32_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * kReflectedPolynomial;
  }
  return ~crc;
}

#else

uint32_t crc_of(Content content) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size());
}

Bytes inflate_member(const Member& member) {
  constexpr uint16_t kDeflated = 8;
  constexpr uint64_t kMaxDeflateRatio = 1032;
  require(member.method == kDeflated, "compression method {} is unknown; use numpy.savez", member.method);
  require(member.unpacked_bytes <= kMaxDeflateRatio * member.packed.size(),
          "{} compressed bytes cannot hold the {} claimed", member.packed.size(), member.unpacked_bytes);
  Bytes unpacked(member.unpacked_bytes);
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(member.packed.data()),
                  .avail_in = static_cast<uInt>(member.packed.size()),
                  .next_out = reinterpret_cast<Bytef*>(unpacked.data()),
                  .avail_out = member.unpacked_bytes};
  const bool done = inflateInit2(&stream, -MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  require(done, "its compressed data is damaged");
  return unpacked;
}

#endif

Tensor parse_member(const Member& member) {
  const Bytes inflated = member.method == kStored ? Bytes() : inflate_member(member);
  const Content npy = member.method == kStored ? member.packed : Content(inflated);
  require(crc_of(npy) == member.crc, "its checksum is wrong, so the archive is damaged");
  return parse_npy(npy);
}

}  // namespace

bool is_zip(Content content) {
  return as_text(content).starts_with(kLocalSignature) || as_text(content).starts_with(kEndSignature);
}

std::vector<NamedTensor> parse_npz(Content content) {
  const std::vector<Member> members = read_directory(content);
  int64_t total_bytes = 0;
  for (const Member& member : members) {
    require(!member.name.ends_with("/data.pkl"),
            "this is a PyTorch file; save the tensor with numpy.save(path, x.numpy())");
    require(member.name.ends_with(".npy"), "the archive holds '{}', which is no .npy file; use numpy.savez",
            member.name);
    total_bytes += std::max<int64_t>(member.unpacked_bytes, std::ssize(member.packed));
  }
  require(total_bytes <= kMaxFileBytes, "the archive unpacks to {} bytes, past the limit of {}", total_bytes,
          kMaxFileBytes);

  std::vector<NamedTensor> arrays;
  for (const Member& member : members) {
    arrays.push_back({std::string(member.name.substr(0, member.name.rfind('.'))),
                      with_context(member.name, [&] { return parse_member(member); })});
  }
  return arrays;
}

}  // namespace vtakit
