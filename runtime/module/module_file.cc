#include "runtime/module/module_file.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "support/byte_reader.h"
#include "support/formats/stand_ins.h"
#include "support/integers.h"

namespace vtakit::runtime {
namespace {

constexpr std::string_view kMagic = "\x89VTAKIT\n";
constexpr int64_t kBlobAlignmentBytes = 64;

// The header is followed by the blobs, and those by the manifest: JSON that says what they are.
struct Header {
  std::array<char, 8> magic;
  uint64_t version;
  uint64_t checksum;  // XXH64 of all that follows it.
  uint64_t file_bytes;
  uint64_t manifest_offset;
};

uint64_t checksum_of(std::span<const std::byte> file) {
  const auto covered = file.subspan(offsetof(Header, file_bytes));
  return XXH64(covered.data(), covered.size(), 0);
}

// A key that is left out where it has its default. A module that needs none of them is as it was before them.
struct Optional {
  const char* key;
  bool is_set;
};

// The manifest's keys, said once for the writer and the reader.
template <typename Record, typename Visitor>
void for_each_field(Record& record, Visitor field) {
  using Type = std::remove_const_t<Record>;
  if constexpr (std::is_same_v<Type, Module>) {
    field("inputs", record.inputs);
    field("outputs", record.outputs);
    field("functions", record.functions);
    field("constants", record.constants);
    field("code", record.code);
    field("accelerator", record.accelerator);
    field("layers", record.layers);
    field("notes", record.notes);
    field("attachments", record.attachments);
    field(Optional{"gpu", !record.gpu.kernels.empty()}, record.gpu);
  } else if constexpr (std::is_same_v<Type, Port>) {
    field("name", record.name);
    field("dtype", record.dtype);
    field("shape", record.shape);
  } else if constexpr (std::is_same_v<Type, Function>) {
    field("slots", record.slots);
    field("inputs", record.inputs);
    field("outputs", record.outputs);
    field("steps", record.steps);
    field("arena_bytes", record.arena_bytes);
    field("peak_live_bytes", record.peak_live_bytes);
    field(Optional{"gpu_arena_bytes", record.gpu_arena_bytes != 0}, record.gpu_arena_bytes);
  } else if constexpr (std::is_same_v<Type, Slot>) {
    field("name", record.name);
    field("dtype", record.dtype);
    field("shape", record.shape);
    field("storage", record.storage);
    field("location", record.location);
    field(Optional{"on_gpu", record.on_gpu}, record.on_gpu);
  } else if constexpr (std::is_same_v<Type, Step>) {
    field("action", record.action);
    field("name", record.name);
    field("index", record.index);
    field("inputs", record.inputs);
    field("outputs", record.outputs);
  } else if constexpr (std::is_same_v<Type, Code>) {
    field("architecture", record.architecture);
    field("features", record.features);
    field("elf", record.elf);
    field("kernels", record.kernels);
  } else if constexpr (std::is_same_v<Type, Kernel>) {
    field("symbol", record.symbol);
    field("failures", record.failures);
  } else if constexpr (std::is_same_v<Type, GpuCode>) {
    field("ptx", record.ptx);
    field("kernels", record.kernels);
  } else if constexpr (std::is_same_v<Type, GpuKernel>) {
    field("symbol", record.symbol);
    field("block", record.block);
    field("failures", record.failures);
  } else if constexpr (std::is_same_v<Type, Accelerator>) {
    field("config", record.config);
    field("image", record.image);
    field("window_bytes", record.window_bytes);
    field("tensors", record.tensors);
    field("launches", record.launches);
  } else if constexpr (std::is_same_v<Type, DeviceTensor>) {
    field("address", record.address);
    field("rows", record.rows);
    field("row_bytes", record.row_bytes);
  } else if constexpr (std::is_same_v<Type, Launch>) {
    field("program_address", record.program_address);
    field("instruction_count", record.instruction_count);
    field("cycles", record.cycles);
  } else {
    static_assert(std::is_same_v<Type, Layer>);
    field("name", record.name);
    field("op", record.op);
    field("device", record.device);
    field("strategy", record.strategy);
    field("reason", record.reason);
    field("macs", record.macs);
    field("cycles", record.cycles);
  }
}

class Writer {
 public:
  Bytes write(const Module& module) {
    // A model's names need not be valid UTF-8.
    const std::string manifest = encode(module).dump(-1, ' ', false, Json::error_handler_t::replace);
    Header header{.version = kModuleVersion, .manifest_offset = add_blob(std::as_bytes(std::span(manifest)))};
    std::ranges::copy(kMagic, header.magic.begin());
    header.file_bytes = end_;

    Bytes file(end_);
    for (const auto& [offset, blob] : blobs_) std::ranges::copy(blob, file.data() + offset);
    std::memcpy(file.data(), &header, sizeof header);
    header.checksum = checksum_of(file);
    std::memcpy(file.data(), &header, sizeof header);
    return file;
  }

 private:
  uint64_t add_blob(std::span<const std::byte> blob) {
    blobs_.emplace_back(round_up(end_, kBlobAlignmentBytes), blob);
    end_ = blobs_.back().first + std::ssize(blob);
    return blobs_.back().first;
  }

  Json encode_blob(std::span<const std::byte> blob) {
    return {{"offset", add_blob(blob)}, {"bytes", blob.size()}};
  }

  static Json encode(bool flag) { return flag; }
  static Json encode(int number) { return number; }
  static Json encode(int64_t number) { return number; }
  static Json encode(const std::string& text) { return text; }
  static Json encode(DType dtype) { return static_cast<int>(dtype); }
  static Json encode(Storage storage) { return kStorageNames[static_cast<int>(storage)]; }
  static Json encode(Action action) { return kActionNames[static_cast<int>(action)]; }
  static Json encode(const Config& config) { return config_to_json(config); }
  Json encode(const Bytes& bytes) { return encode_blob(bytes); }

  Json encode(const Tensor& tensor) {
    return {
        {"dtype", encode(tensor.dtype())}, {"shape", tensor.shape()}, {"data", encode_blob(tensor.bytes())}};
  }

  Json encode(const std::map<std::string, Bytes>& blobs) {
    Json object = Json::object();
    for (const auto& [name, blob] : blobs) object[name] = encode_blob(blob);
    return object;
  }

  template <typename T>
  Json encode(const std::vector<T>& list) {
    Json array = Json::array();
    for (const T& item : list) array.push_back(encode(item));
    return array;
  }

  template <typename Record>
  Json encode(const Record& record) {
    Json object = Json::object();
    // Growing an ordered object copies its values.
    object.get_ref<Json::object_t&>().reserve(16);
    for_each_field(record, [&](const auto& key, const auto& value) { put(object, key, value); });
    return object;
  }

  void put(Json& object, const char* key, const auto& value) { object[key] = encode(value); }
  void put(Json& object, const Optional& field, const auto& value) {
    if (field.is_set) put(object, field.key, value);
  }

  std::vector<std::pair<int64_t, std::span<const std::byte>>> blobs_;
  int64_t end_ = sizeof(Header);
};

// Copying and printing JSON recurse, so its depth is checked before it is parsed.
void check_depth(std::string_view json) {
  int64_t depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const char c = json[at];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      at += c == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{') {
      require(++depth <= kMaxJsonDepth, "the module's manifest is nested past the limit of {} levels",
              kMaxJsonDepth);
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
}

class Reader {
 public:
  explicit Reader(std::span<const std::byte> file) : file_(file), unclaimed_bytes_(std::ssize(file)) {}

  Module read(std::span<const std::byte> manifest) {
    check_depth(as_text(manifest));
    Module module;
    try {
      decode(Json::parse(as_text(manifest)), module);
    } catch (const Json::exception& error) {
      fail("the module's manifest is malformed: {}", error.what());
    }
    return module;
  }

 private:
  template <typename Integer>
  static Integer integer(const Json& json) {
    const bool fits = json.is_number_unsigned()
                          ? std::in_range<Integer>(json.get<uint64_t>())
                          : json.is_number_integer() && std::in_range<Integer>(json.get<int64_t>());
    if (!fits)
      fail("the module's manifest has {:.40} for an integer of {} bits", json.dump(), 8 * sizeof(Integer));
    return json.get<Integer>();
  }

  // Each blob is copied, so ones that overlapped could take any amount of memory.
  std::span<const std::byte> blob(const Json& json) {
    const auto content =
        slice(file_, integer<int64_t>(json.at("offset")), integer<int64_t>(json.at("bytes")));
    unclaimed_bytes_ -= std::ssize(content);
    require(unclaimed_bytes_ >= 0, "the module's blobs take more than its {} bytes", file_.size());
    return content;
  }

  template <typename Enum>
  static void decode_name(const Json& json, std::span<const std::string_view> names, Enum& value) {
    const auto found = std::ranges::find(names, json.get<std::string>());
    if (found == names.end()) fail("the module uses {}, which takes a newer vtakit", json.dump());
    value = static_cast<Enum>(found - names.begin());
  }

  static void decode(const Json& json, bool& flag) { json.get_to(flag); }
  static void decode(const Json& json, int& number) { number = integer<int>(json); }
  static void decode(const Json& json, int64_t& number) { number = integer<int64_t>(json); }
  static void decode(const Json& json, std::string& text) { json.get_to(text); }
  static void decode(const Json& json, Storage& storage) { decode_name(json, kStorageNames, storage); }
  static void decode(const Json& json, Action& action) { decode_name(json, kActionNames, action); }
  static void decode(const Json& json, Config& config) { config = config_from_json(json); }

  static void decode(const Json& json, DType& dtype) {
    const auto number = integer<int64_t>(json);
    require(is_dtype(number), "the module uses element type {}, which takes a newer vtakit", number);
    dtype = static_cast<DType>(number);
  }

  void decode(const Json& json, Bytes& bytes) {
    const auto content = blob(json);
    bytes.assign(content.begin(), content.end());
  }

  void decode(const Json& json, Tensor& tensor) {
    DType dtype{};
    decode(json.at("dtype"), dtype);
    Shape shape;
    decode(json.at("shape"), shape);
    const auto content = blob(json.at("data"));
    require(element_count(shape) * size_of(dtype) == std::ssize(content), "a constant's {} bytes are no {}",
            content.size(), format_type(dtype, shape));
    tensor = Tensor(dtype, shape);
    std::ranges::copy(content, tensor.bytes().begin());
  }

  void decode(const Json& json, std::map<std::string, Bytes>& blobs) {
    for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) decode(value, blobs[name]);
  }

  template <typename T>
  void decode(const Json& json, std::vector<T>& list) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) decode(item, list.emplace_back());
  }

  template <typename Record>
  void decode(const Json& json, Record& record) {
    for_each_field(record, [&](const auto& key, auto& value) { take(json, key, value); });
  }

  void take(const Json& object, const char* key, auto& value) { decode(object.at(key), value); }
  void take(const Json& object, const Optional& field, auto& value) {
    if (object.contains(field.key)) take(object, field.key, value);
  }

  std::span<const std::byte> file_;
  int64_t unclaimed_bytes_;
};

}  // namespace

bool is_module(std::span<const std::byte> content) { return as_text(content).starts_with(kMagic); }

Bytes serialize_module(const Module& module) { return Writer().write(module); }

Module parse_module(std::span<const std::byte> content) {
  require(is_module(content), "this is no vtakit module; make one with `vtakit compile`");
  const auto header = read_at<Header>(content, 0);
  require(
      header.version >= 1 && header.version <= kModuleVersion,
      "the module is of format version {}, and this vtakit reads up to {}; use a newer one, or compile the "
      "model again",
      header.version, kModuleVersion);
  require(header.file_bytes == content.size(),
          "the module is damaged: it has {} bytes of the {} that were written; copy or compile it again",
          content.size(), header.file_bytes);
  require(header.checksum == checksum_of(content),
          "the module is damaged: its checksum is wrong; copy or compile it again");

  Module module =
      Reader(content).read(slice(content, header.manifest_offset, content.size() - header.manifest_offset));
  with_context("the module is malformed", [&] { validate(module); });
  return module;
}

Module read_module(const std::filesystem::path& path) {
  const Bytes content = read_file(path);
  return with_context(path.string(), [&] {
    if (!is_module(content)) refuse_stand_ins(as_text(content));
    return parse_module(content);
  });
}

void write_module(const std::filesystem::path& path, const Module& module) {
  const Bytes content = serialize_module(module);
  require(std::ssize(content) <= kMaxFileBytes, "the module would take {} bytes, past the limit of {}",
          content.size(), kMaxFileBytes);
  write_file(path, content);
}

}  // namespace vtakit::runtime
