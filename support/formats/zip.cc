#include "support/formats/zip.h"

#include <zip.h>

#include <memory>

#include "support/error.h"

namespace vtakit {
namespace {

using Archive = std::shared_ptr<zip_t>;

Archive open_archive(std::span<const std::byte> content) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* const source = zip_source_buffer_create(content.data(), content.size(), 0, &error);
  zip_t* const archive = source == nullptr ? nullptr : zip_open_from_source(source, ZIP_RDONLY, &error);
  if (archive != nullptr) return {archive, zip_discard};
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  zip_source_free(source);
  fail("the archive is damaged or cut short: {}", cause);
}

ZipStream open_member(const Archive& archive, const zip_stat_t& facts, uint64_t archive_bytes) {
  constexpr uint64_t kMaxDeflateRatio = 1032;
  require(facts.size / kMaxDeflateRatio <= archive_bytes, "an archive of {} bytes cannot hold the {} claimed",
          archive_bytes, facts.size);
  zip_file_t* const opened = zip_fopen_index(archive.get(), facts.index, 0);
  if (opened == nullptr) fail("it cannot be unpacked: {}; use numpy.savez", zip_strerror(archive.get()));
  const std::shared_ptr<zip_file_t> file(opened, [archive](zip_file_t* each) { zip_fclose(each); });
  return [file, left = facts.size](std::span<std::byte> part) mutable {
    // The library compares the checksum when it reads past the end.
    std::byte beyond{};
    left -= part.size();
    const bool is_sound = zip_fread(file.get(), part.data(), part.size()) == std::ssize(part) &&
                          (left > 0 || zip_fread(file.get(), &beyond, 1) == 0);
    require(is_sound, "its data or its checksum is wrong, so the archive is damaged");
  };
}

}  // namespace

std::vector<ZipMember> zip_members(std::span<const std::byte> content) {
  const Archive archive = open_archive(content);
  std::vector<ZipMember> members;
  for (int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    zip_stat_t facts;
    require(zip_stat_index(archive.get(), index, 0, &facts) == 0, "the archive's directory is damaged");
    members.push_back({facts.name, facts.size, [=] { return open_member(archive, facts, content.size()); }});
  }
  return members;
}

}  // namespace vtakit
