// The bytes of a stored manifest. Numbers are little-endian. A list starts with its length as 64 bits.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "support/byte_reader.h"
#include "support/files.h"

namespace vtakit::stored {

// Either reads each value that it is given or writes it, so that one description of a record serves for both.
// A method's name is the type on disk, whatever the type in memory.
class Archive {
 public:
  static Archive reading(std::span<const std::byte> content) { return {content, nullptr}; }
  static Archive writing(Bytes& content) { return {{}, &content}; }

  bool is_reading() const { return out_ == nullptr; }

  void u8(auto&... values) { (number<uint8_t>(values), ...); }
  void i32(auto&... values) { (number<int32_t>(values), ...); }
  void i64(auto&... values) { (number<int64_t>(values), ...); }
  void f64(auto&... values) { (number<double>(values), ...); }

  void flag(bool& value) {
    uint8_t byte = value ? 1 : 0;
    u8(byte);
    require(byte <= 1, "it has a flag of {}, which is neither 0 nor 1", byte);
    value = byte != 0;
  }

  // A string, or a vector of bytes.
  void bytes(auto& values) {
    static_assert(sizeof(values[0]) == 1);
    values.resize(length(values.size()));
    raw(values.data(), values.size());
  }

  template <typename T>
  void list(std::vector<T>& values, const auto& each) {
    // One at a time, since a damaged length may be far too large.
    for (uint64_t i = 0, count = length(values.size()); i < count; ++i) {
      each(is_reading() ? values.emplace_back() : values[i]);
    }
  }

  // The version of the format, for records that differ by it.
  uint32_t version = 0;

 private:
  Archive(std::span<const std::byte> in, Bytes* out) : in_(in), out_(out) {}

  void raw(void* data, size_t size) {
    auto* first = static_cast<std::byte*>(data);
    if (is_reading()) {
      std::ranges::copy(slice(in_, offset_, size), first);
      offset_ += size;
    } else {
      out_->insert(out_->end(), first, first + size);
    }
  }

  template <typename OnDisk, typename T>
  void number(T& value) {
    auto stored = static_cast<OnDisk>(value);
    raw(&stored, sizeof stored);
    value = static_cast<T>(stored);
  }

  // No element takes less than a byte.
  uint64_t length(uint64_t count) {
    number<uint64_t>(count);
    if (is_reading()) slice(in_, offset_, count);
    return count;
  }

  std::span<const std::byte> in_;
  uint64_t offset_ = 0;
  Bytes* out_;
};

}  // namespace vtakit::stored
