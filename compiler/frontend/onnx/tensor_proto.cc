#include "compiler/frontend/onnx/tensor_proto.h"

#include <algorithm>
#include <charconv>
#include <fstream>

#include "compiler/frontend/onnx/reader.h"
#include "compiler/frontend/source/external_files.h"
#include "compiler/frontend/source/other_formats.h"
#include "support/byte_reader.h"
#include "support/files.h"

namespace vtakit::importer {
namespace {

namespace fs = std::filesystem;

constexpr int kUint4 = 21;
constexpr int kInt4 = 22;

struct ExternalData {
  fs::path file;
  uint64_t offset = 0;
  std::optional<uint64_t> length;
};

uint64_t parse_count(const std::string& text) {
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  require(error == std::errc() && end == text.data() + text.size(), "'{}' is not a number of bytes", text);
  return count;
}

ExternalData locate(const onnx::TensorProto& proto, const fs::path& model) {
  ExternalData data;
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") data.file = external_file(model, entry.value());
    if (entry.key() == "offset") data.offset = parse_count(entry.value());
    if (entry.key() == "length") data.length = parse_count(entry.value());
  }
  require(!data.file.empty(), "its external data has no location");
  return data;
}

void require_stored(uint64_t found, uint64_t needed, std::string_view unit) {
  require(found == needed, "it holds {} {}, and its shape needs {}", found, unit, needed);
}

// Each of the readers below knows that the data is there before it allocates.

Tensor read_external(const ExternalData& data, DType type, const Shape& shape) {
  const auto size_bytes = static_cast<uint64_t>(element_count(shape) * size_of(type));
  require_stored(data.length.value_or(size_bytes), size_bytes, "bytes");
  std::error_code ignored;
  const uint64_t file_bytes = fs::file_size(data.file, ignored);
  require(data.offset <= file_bytes && size_bytes <= file_bytes - data.offset,
          "it needs {} bytes at byte {} of {}, which has {}", size_bytes, data.offset, data.file.string(),
          file_bytes);
  Tensor tensor(type, shape);
  std::ifstream stream(data.file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(data.offset));
  stream.read(reinterpret_cast<char*>(tensor.bytes().data()), std::ssize(tensor.bytes()));
  require(stream.good(), "cannot read {}", data.file.string());
  return tensor;
}

Tensor read_raw(const std::string& raw, DType type, const Shape& shape) {
  require_stored(raw.size(), element_count(shape) * size_of(type), "bytes");
  Tensor tensor(type, shape);
  std::ranges::copy(std::as_bytes(std::span(raw)), tensor.bytes().begin());
  return tensor;
}

// A narrow element sits in the low bytes of its field.
template <typename Field>
Tensor read_field(const google::protobuf::RepeatedField<Field>& field, DType type, const Shape& shape) {
  require_stored(field.size(), element_count(shape), "values");
  Tensor tensor(type, shape);
  const int64_t element_bytes = size_of(type);
  for (int i = 0; i < field.size(); ++i)
    std::memcpy(&tensor.bytes()[i * element_bytes], &field[i], element_bytes);
  return tensor;
}

Tensor read_elements(const onnx::TensorProto& proto, const fs::path& model, DType type, const Shape& shape) {
  if (proto.data_location() == onnx::TensorProto::EXTERNAL)
    return read_external(locate(proto, model), type, shape);
  if (proto.has_raw_data()) return read_raw(proto.raw_data(), type, shape);
  switch (type) {
    case DType::kFloat32: return read_field(proto.float_data(), type, shape);
    case DType::kFloat64: return read_field(proto.double_data(), type, shape);
    case DType::kInt64: return read_field(proto.int64_data(), type, shape);
    case DType::kUint32:
    case DType::kUint64: return read_field(proto.uint64_data(), type, shape);
    default: return read_field(proto.int32_data(), type, shape);
  }
}

Tensor widen_nibbles(const Tensor& packed, bool is_signed, const Shape& shape) {
  Tensor wide(is_signed ? DType::kInt8 : DType::kUint8, shape);
  const std::span<const uint8_t> pairs = packed.values<uint8_t>();
  const std::span<std::byte> elements = wide.bytes();
  for (int64_t i = 0; i < wide.count(); ++i) {
    const int nibble = (pairs[i / 2] >> (i % 2 * 4)) & 15;
    elements[i] = static_cast<std::byte>(is_signed && nibble > 7 ? nibble - 16 : nibble);
  }
  return wide;
}

}  // namespace

bool is_four_bit(int64_t element_type) { return element_type == kUint4 || element_type == kInt4; }

Tensor read_tensor(const onnx::TensorProto& proto, const fs::path& model) {
  return with_context(fmt::format("tensor '{}'", proto.name()), [&] {
    const Shape shape(proto.dims().begin(), proto.dims().end());
    if (is_four_bit(proto.data_type())) {
      const Tensor packed = read_elements(proto, model, DType::kUint8, {(element_count(shape) + 1) / 2});
      return widen_nibbles(packed, proto.data_type() == kInt4, shape);
    }
    require(is_dtype(proto.data_type()), "element type {} is not supported",
            element_type_name(proto.data_type()));
    Tensor tensor = read_elements(proto, model, static_cast<DType>(proto.data_type()), shape);
    normalise_bools(tensor);
    return tensor;
  });
}

Tensor read_tensor(const onnx::SparseTensorProto& proto, const fs::path& model) {
  const Tensor values = read_tensor(proto.values(), model);
  const Tensor indices = read_tensor(proto.indices(), model);
  const Shape shape(proto.dims().begin(), proto.dims().end());
  require(!is_float(indices.dtype()), "a sparse tensor's indices are {}, and must be integers",
          name_of(indices.dtype()));
  // An index is one flat position, or one position for each axis.
  const Shape sizes = indices.rank() == 2 ? shape : Shape{element_count(shape)};
  require_stored(indices.count(), values.count() * std::ssize(sizes), "indices");
  Tensor dense(values.dtype(), shape);
  const int64_t element_bytes = size_of(values.dtype());
  for (int64_t k = 0; k < values.count(); ++k) {
    int64_t position = 0;
    for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
      const int64_t index = indices.as_int(k * std::ssize(sizes) + axis);
      require(index >= 0 && index < sizes[axis], "a sparse tensor's index {} is out of range", index);
      position = position * sizes[axis] + index;
    }
    std::memcpy(&dense.bytes()[position * element_bytes], &values.bytes()[k * element_bytes], element_bytes);
  }
  return dense;
}

}  // namespace vtakit::importer

namespace vtakit {

Tensor read_onnx_tensor(const std::filesystem::path& path) {
  const Bytes content = read_file(path, INT32_MAX);
  return with_context(path.string(), [&] {
    onnx::TensorProto proto;
    if (!proto.ParseFromArray(content.data(), std::ssize(content)) || !proto.has_data_type()) {
      importer::refuse_other_formats(as_text(content));
      fail("this is not an ONNX tensor");
    }
    return importer::read_tensor(proto, path);
  });
}

}  // namespace vtakit
