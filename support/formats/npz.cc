#include "support/formats/npz.h"

#include <algorithm>

#include "support/byte_reader.h"
#include "support/formats/npy.h"
#include "support/formats/npy_header.h"
#include "support/formats/zip.h"

namespace vtakit {
namespace {

// The elements are unpacked straight into the tensor.
Tensor parse_member(const ZipMember& member) {
  const ZipStream read = member.open();
  Bytes start(std::min<uint64_t>(member.size_bytes, kMaxNpyHeaderBytes));
  read(start);
  const NpyHeader header = parse_npy_header(start);
  const uint64_t size_bytes = header.data_offset + element_count(header.shape) * size_of(header.dtype);
  require(size_bytes == member.size_bytes, "its header describes {} bytes, but it has {}", size_bytes,
          member.size_bytes);
  return read_npy_elements(header, [&](std::span<std::byte> elements) {
    const auto at_hand = std::span(start).subspan(header.data_offset);
    std::ranges::copy(at_hand, elements.begin());
    if (elements.size() > at_hand.size()) read(elements.subspan(at_hand.size()));
  });
}

}  // namespace

bool is_zip(std::span<const std::byte> content) {
  return as_text(content).starts_with("PK\3\4") || as_text(content).starts_with("PK\5\6");
}

std::vector<NamedTensor> parse_npz(std::span<const std::byte> content) {
  const std::vector<ZipMember> members = zip_members(content);
  uint64_t room_bytes = kMaxFileBytes;
  for (const ZipMember& member : members) {
    require(!member.name.ends_with("/data.pkl"),
            "this is a PyTorch file; save the tensor with numpy.save(path, x.numpy())");
    require(member.name.ends_with(".npy"), "the archive holds '{}', which is no .npy file; use numpy.savez",
            member.name);
    require(member.size_bytes <= room_bytes, "with its {} bytes of '{}', the archive is past the limit of {}",
            member.size_bytes, member.name, kMaxFileBytes);
    room_bytes -= member.size_bytes;
  }

  std::vector<NamedTensor> arrays;
  for (const ZipMember& member : members) {
    arrays.push_back({member.name.substr(0, member.name.rfind('.')),
                      with_context(member.name, [&] { return parse_member(member); })});
  }
  return arrays;
}

}  // namespace vtakit
