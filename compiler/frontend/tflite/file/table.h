// Reads the tables of a FlatBuffer by field number. The library's verifier checks each field as it is read.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "compiler/frontend/tflite/file/budget.h"
#include "support/byte_reader.h"

namespace vtakit::tflite {

struct FlatFile {
  FlatFile(std::span<const std::byte> bytes, Budget& allowance)
      : content(bytes),
        verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), {.max_tables = UINT32_MAX}),
        budget(allowance) {}

  void check(bool is_sound) const {
    require(is_sound, "this TFLite model is cut short or damaged: a record does not fit in its {} bytes",
            content.size());
  }

  std::span<const std::byte> content;
  flatbuffers::Verifier verifier;
  Budget& budget;
};

// What a table leaves out reads as zero or as empty, and so does all of a table that is left out.
class Table {
 public:
  static Table root(FlatFile& file) { return at_offset(file, file.content.data()); }

  bool has(int field) const { return table_ != nullptr && table_->CheckField(slot(field)); }

  template <typename T>
  T scalar(int field) const {
    if (!has(field)) return T{};
    file_->check(table_->VerifyField<T>(file_->verifier, slot(field), sizeof(T)));
    return table_->GetField<T>(slot(field), T{});
  }

  // A list's elements, where they lie in the file.
  std::span<const std::byte> bytes(int field, size_t element_bytes = 1) const {
    if (!has(field)) return {};
    file_->check(table_->VerifyOffset(file_->verifier, slot(field)));
    const auto* list = table_->GetPointer<const uint8_t*>(slot(field));
    file_->check(file_->verifier.VerifyVectorOrString(list, element_bytes));
    const size_t count = flatbuffers::ReadScalar<Offset>(list);
    return std::as_bytes(std::span(list + sizeof(Offset), count * element_bytes));
  }

  template <typename Stored, typename Wanted = int64_t>
  std::vector<Wanted> list(int field) const {
    const std::span<const std::byte> all = bytes(field, sizeof(Stored));
    file_->budget.spend(all.size() / sizeof(Stored) * sizeof(Wanted));
    std::vector<Wanted> values;
    for (size_t at = 0; at < all.size(); at += sizeof(Stored)) values.push_back(read_at<Stored>(all, at));
    return values;
  }

  std::string text(int field) const {
    const std::span<const std::byte> all = bytes(field);
    file_->budget.spend(std::ssize(all));
    return std::string(as_text(all));
  }

  Table table(int field) const {
    if (!has(field)) return {*file_, nullptr};
    return at_offset(*file_, reinterpret_cast<const std::byte*>(table_->GetAddressOf(slot(field))));
  }

  std::vector<Table> tables(int field) const {
    const std::span<const std::byte> offsets = bytes(field, sizeof(Offset));
    std::vector<Table> all;
    for (size_t at = 0; at < offsets.size(); at += sizeof(Offset))
      all.push_back(at_offset(*file_, &offsets[at]));
    return all;
  }

 private:
  using Offset = flatbuffers::uoffset_t;

  Table(FlatFile& file, const flatbuffers::Table* table) : file_(&file), table_(table) {}

  static flatbuffers::voffset_t slot(int field) { return flatbuffers::FieldIndexToOffset(field); }

  // The table that the offset at `place` points to.
  static Table at_offset(FlatFile& file, const std::byte* place) {
    file.budget.spend_on_records(1);
    const Offset offset = file.verifier.VerifyOffset(place - file.content.data());
    file.check(offset != 0);
    const auto* table = reinterpret_cast<const flatbuffers::Table*>(place + offset);
    file.check(table->VerifyTableStart(file.verifier) && file.verifier.EndTable());
    return {file, table};
  }

  FlatFile* file_;
  const flatbuffers::Table* table_;
};

}  // namespace vtakit::tflite
