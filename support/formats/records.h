// The one way to store a struct: as JSON, with its bytes and tensors as blobs beside the text. A struct lists
// its fields once, in its own namespace, for the writer and the reader:
//
//   void stored_fields(Record<Port> auto& port, auto field) {
//     field("name", port.name);
//     field(OptionalKey{"rank", port.rank != 0}, port.rank);
//   }
//
// An enum is stored by name, from `stored_names(Enum)`. A type that has a JSON form of its own declares
// `Json to_stored(const T&)` and `void from_stored(const Json&, T&)`.
//
// This header is slow to compile, so no other includes it.
#pragma once

#include <algorithm>
#include <concepts>
#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "support/files.h"
#include "support/formats/json.h"
#include "support/tensor.h"

namespace vtakit {

// A `Type`, const or not.
template <typename T, typename Type>
concept Record = std::same_as<std::remove_const_t<T>, Type>;

// A key that is left out where it has its default, so that a file which needs none is as it was before them.
struct OptionalKey {
  const char* key;
  bool is_set;
};

// A kind of file: a header, the blobs, and the JSON. docs/runtime.md gives the layout.
struct RecordFormat {
  std::string_view magic;  // of 8 bytes
  uint64_t version;
  std::string_view noun;           // "module"
  std::string_view after_damage;   // what to do about a damaged one
  std::string_view after_version;  // and about one of a later version
};

class RecordWriter {
 public:
  // The value must outlive the writer, which keeps views of its blobs.
  template <typename T>
  Json encode(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
      return value;
    } else if constexpr (std::is_enum_v<T>) {
      return stored_names(value)[static_cast<size_t>(value)];
    } else if constexpr (requires { to_stored(value); }) {
      return to_stored(value);
    } else {
      Json object = Json::object();
      object.get_ref<Json::object_t&>().reserve(16);  // Growing an ordered object copies its values.
      stored_fields(value, [&](const auto& key, const auto& field) { this->put(object, key, field); });
      return object;
    }
  }

  template <typename T>
  Json encode(const std::vector<T>& list) {
    Json array = Json::array();
    for (const T& item : list) array.push_back(encode(item));
    return array;
  }

  template <typename T>
  Json encode(const std::map<std::string, T>& map) {
    Json object = Json::object();
    for (const auto& [name, item] : map) object[name] = encode(item);
    return object;
  }

  static Json encode(DType dtype) { return static_cast<int>(dtype); }
  Json encode(const Bytes& bytes) { return encode_blob(bytes); }
  Json encode(const Tensor& tensor);

  // The file of `manifest` and the blobs so far. Equal values give equal bytes.
  Bytes finish(const RecordFormat& format, const Json& manifest);

 private:
  Json encode_blob(std::span<const std::byte> blob);
  int64_t add_blob(std::span<const std::byte> blob);

  void put(Json& object, const char* key, const auto& value) { object[key] = encode(value); }
  void put(Json& object, const OptionalKey& field, const auto& value) {
    if (field.is_set) put(object, field.key, value);
  }

  std::vector<std::pair<int64_t, std::span<const std::byte>>> blobs_;  // by offset
};

// What it reads is not trusted. Keys that it does not know are ignored.
class RecordReader {
 public:
  // Messages call the input "the `noun`". Blobs lie in `file`.
  explicit RecordReader(std::string_view noun, std::span<const std::byte> file = {})
      : noun_(noun), file_(file), unclaimed_bytes_(std::ssize(file)) {}

  template <typename T>
  T read(const Json& json) {
    T value{};
    try {
      decode(json, value);
    } catch (const Json::exception& error) {
      fail("the {} is malformed: {}", noun_, error.what());
    }
    return value;
  }

 private:
  template <typename T>
  void decode(const Json& json, T& value) {
    if constexpr (std::same_as<T, bool> || std::is_floating_point_v<T> || std::same_as<T, std::string>) {
      json.get_to(value);
    } else if constexpr (std::is_integral_v<T>) {
      const bool fits = json.is_number_unsigned()
                            ? std::in_range<T>(json.get<uint64_t>())
                            : json.is_number_integer() && std::in_range<T>(json.get<int64_t>());
      if (!fits) fail("the {} has {:.40} for an integer of {} bits", noun_, json.dump(), 8 * sizeof(T));
      json.get_to(value);
    } else if constexpr (std::is_enum_v<T>) {
      const auto& names = stored_names(value);
      const auto found = std::ranges::find(names, json.get<std::string>());
      if (found == names.end()) fail("the {} uses {}, which takes a newer vtakit", noun_, json.dump());
      value = static_cast<T>(found - names.begin());
    } else if constexpr (requires { from_stored(json, value); }) {
      from_stored(json, value);
    } else {
      stored_fields(value, [&](const auto& key, auto& field) { this->take(json, key, field); });
    }
  }

  template <typename T>
  void decode(const Json& json, std::vector<T>& list) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) decode(item, list.emplace_back());
  }

  template <typename T>
  void decode(const Json& json, std::map<std::string, T>& map) {
    for (const auto& [name, item] : json.get_ref<const Json::object_t&>()) decode(item, map[name]);
  }

  void decode(const Json& json, DType& dtype);
  void decode(const Json& json, Bytes& bytes);
  void decode(const Json& json, Tensor& tensor);
  std::span<const std::byte> blob(const Json& json);

  void take(const Json& object, const char* key, auto& value) { decode(object.at(key), value); }
  void take(const Json& object, const OptionalKey& field, auto& value) {
    if (object.contains(field.key)) take(object, field.key, value);
  }

  std::string_view noun_;
  std::span<const std::byte> file_;
  int64_t unclaimed_bytes_;
};

// The JSON of a file that starts with the format's magic. Refuses one that is damaged, or of a later version.
Json read_manifest(const RecordFormat& format, std::span<const std::byte> file);

// The file that a stream starts with, without what follows it.
std::span<const std::byte> first_record_file(std::span<const std::byte> stream);

template <typename T>
Bytes serialize_record(const RecordFormat& format, const T& value) {
  RecordWriter writer;
  return writer.finish(format, writer.encode(value));
}

template <typename T>
T parse_record(const RecordFormat& format, std::span<const std::byte> file) {
  return RecordReader(format.noun, file).read<T>(read_manifest(format, file));
}

}  // namespace vtakit
