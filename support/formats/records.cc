#include "support/formats/records.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "support/byte_reader.h"
#include "support/integers.h"

namespace vtakit {
namespace {

constexpr int64_t kBlobAlignmentBytes = 64;

struct RecordHeader {
  std::array<char, 8> magic;
  uint64_t version;
  uint64_t checksum;  // XXH64 of all that follows it.
  uint64_t file_bytes;
  uint64_t manifest_offset;
};

uint64_t checksum_of(std::span<const std::byte> file) {
  const auto covered = file.subspan(offsetof(RecordHeader, file_bytes));
  return XXH64(covered.data(), covered.size(), 0);
}

// Copying and printing JSON recurse, so its depth is checked before it is parsed.
void check_depth(std::string_view noun, std::string_view json) {
  int64_t depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const char c = json[at];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      at += c == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{') {
      require(++depth <= kMaxJsonDepth, "the {}'s manifest is nested past the limit of {} levels", noun,
              kMaxJsonDepth);
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
}

}  // namespace

int64_t RecordWriter::add_blob(std::span<const std::byte> blob) {
  const int64_t end =
      blobs_.empty() ? int64_t{sizeof(RecordHeader)} : blobs_.back().first + std::ssize(blobs_.back().second);
  return blobs_.emplace_back(round_up(end, kBlobAlignmentBytes), blob).first;
}

Json RecordWriter::encode_blob(std::span<const std::byte> blob) {
  return {{"offset", add_blob(blob)}, {"bytes", blob.size()}};
}

Json RecordWriter::encode(const Tensor& tensor) {
  return {
      {"dtype", encode(tensor.dtype())}, {"shape", tensor.shape()}, {"data", encode_blob(tensor.bytes())}};
}

Bytes RecordWriter::finish(const RecordFormat& format, const Json& manifest) {
  // A model's names need not be valid UTF-8.
  const std::string text = manifest.dump(-1, ' ', false, Json::error_handler_t::replace);
  RecordHeader header{.version = format.version};
  std::ranges::copy(format.magic, header.magic.begin());
  header.manifest_offset = add_blob(std::as_bytes(std::span(text)));
  header.file_bytes = header.manifest_offset + text.size();

  Bytes file(header.file_bytes);
  for (const auto& [offset, blob] : std::exchange(blobs_, {})) std::ranges::copy(blob, file.data() + offset);
  std::memcpy(file.data(), &header, sizeof header);
  header.checksum = checksum_of(file);
  std::memcpy(file.data(), &header, sizeof header);
  return file;
}

// Each blob is copied, so ones that overlapped could take any amount of memory.
std::span<const std::byte> RecordReader::blob(const Json& json) {
  const auto content = slice(file_, read<int64_t>(json.at("offset")), read<int64_t>(json.at("bytes")));
  unclaimed_bytes_ -= std::ssize(content);
  require(unclaimed_bytes_ >= 0, "the {}'s blobs take more than its {} bytes", noun_, file_.size());
  return content;
}

void RecordReader::decode(const Json& json, DType& dtype) {
  const auto number = read<int64_t>(json);
  require(is_dtype(number), "the {} uses element type {}, which takes a newer vtakit", noun_, number);
  dtype = static_cast<DType>(number);
}

void RecordReader::decode(const Json& json, Bytes& bytes) {
  const auto content = blob(json);
  bytes.assign(content.begin(), content.end());
}

void RecordReader::decode(const Json& json, Tensor& tensor) {
  const auto dtype = read<DType>(json.at("dtype"));
  const auto shape = read<Shape>(json.at("shape"));
  const auto content = blob(json.at("data"));
  require(element_count(shape) * size_of(dtype) == std::ssize(content),
          "the {} has {} bytes for a tensor of {} with shape {}", noun_, content.size(), name_of(dtype),
          format_shape(shape));
  tensor = Tensor(dtype, shape);
  std::ranges::copy(content, tensor.bytes().begin());
}

Json read_manifest(const RecordFormat& format, std::span<const std::byte> file) {
  require(file.size() >= sizeof(RecordHeader), "the {} is cut short: it has only {} bytes; {}", format.noun,
          file.size(), format.after_damage);
  const auto header = read_at<RecordHeader>(file, 0);
  require(header.version >= 1 && header.version <= format.version,
          "the {} is of format version {}, and this vtakit reads up to {}; {}", format.noun, header.version,
          format.version, format.after_version);
  require(header.file_bytes == file.size(),
          "the {} is damaged: it has {} bytes of the {} that were written; {}", format.noun, file.size(),
          header.file_bytes, format.after_damage);
  require(header.checksum == checksum_of(file), "the {} is damaged: its checksum is wrong; {}", format.noun,
          format.after_damage);

  const std::string_view text =
      as_text(slice(file, header.manifest_offset, file.size() - header.manifest_offset));
  check_depth(format.noun, text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    fail("the {}'s manifest is malformed: {}", format.noun, error.what());
  }
}

std::span<const std::byte> first_record_file(std::span<const std::byte> stream) {
  if (stream.size() < sizeof(RecordHeader)) return stream;
  return stream.first(std::min<uint64_t>(read_at<RecordHeader>(stream, 0).file_bytes, stream.size()));
}

}  // namespace vtakit
