#include "support/formats/npy.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "support/byte_reader.h"
#include "support/formats/failed_download.h"
#include "support/formats/npy_header.h"
#include "support/integers.h"

namespace vtakit {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// NumPy's code for a type, less the byte order: "f4".
std::string type_code(DType type) {
  if (type == DType::kBfloat16) return type_code(DType::kUint16);
  const char kind = type == DType::kBool ? 'b' : is_float(type) ? 'f' : is_signed(type) ? 'i' : 'u';
  return fmt::format("{}{}", kind, size_of(type));
}

// The header is a Python dict literal. Returns the text from the start of `key`'s value.
std::string_view value_of(std::string_view header, std::string_view key) {
  size_t position = header.find(fmt::format("'{}'", key));
  if (position == std::string_view::npos) position = header.find(fmt::format("\"{}\"", key));
  position = header.find_first_not_of(": ", header.find(':', position));
  require(position != std::string_view::npos, "the .npy header has no '{}'", key);
  return header.substr(position);
}

std::string_view parse_descr(std::string_view header) {
  const std::string_view text = value_of(header, "descr");
  require(text[0] == '\'' || text[0] == '"', "it holds a structured array; save one plain array");
  return text.substr(1, text.find(text[0], 1) - 1);
}

DType dtype_of_descr(std::string_view descr) {
  const std::string_view code = descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
  for (int number = 0; number < static_cast<int>(DType::kBfloat16); ++number) {
    const auto type = static_cast<DType>(number);
    if (is_dtype(number) && type_code(type) == code) return type;
  }
  fail("its elements are of NumPy type '{}'; save integers, floats or booleans", descr.substr(0, 16));
}

Shape parse_shape(std::string_view header) {
  std::string_view text = value_of(header, "shape");
  require(text[0] == '(' && text.find(')') != std::string_view::npos, "the .npy header's shape is no tuple");
  text = text.substr(1, text.find(')'));
  Shape shape;
  while (true) {
    text.remove_prefix(text.find_first_not_of(", L"));  // Python 2 wrote "3L".
    if (text[0] == ')') return shape;
    require(std::ssize(shape) < kMaxNpyRank, "the array is past the limit of {} axes", kMaxNpyRank);
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    require(error == std::errc(), "the .npy header's shape has '{}' for a size", text.substr(0, 24));
    text.remove_prefix(end - text.data());
  }
}

void copy_from_fortran_order(std::span<const std::byte> source, Tensor& tensor) {
  const Shape& shape = tensor.shape();
  const int64_t element_bytes = size_of(tensor.dtype());
  Shape stride_bytes(shape.size(), element_bytes);
  for (int64_t axis = tensor.rank() - 1; axis > 0; --axis) {
    stride_bytes[axis - 1] = stride_bytes[axis] * shape[axis];
  }
  std::byte* const elements = tensor.bytes().data();
  Shape index(shape.size());
  int64_t offset = 0;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    std::memcpy(elements + offset, source.data() + i * element_bytes, element_bytes);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      offset += stride_bytes[axis];
      if (++index[axis] < shape[axis]) break;
      offset -= stride_bytes[axis] * std::exchange(index[axis], 0);
    }
  }
}

void swap_byte_order(Tensor& tensor) {
  const int64_t element_bytes = size_of(tensor.dtype());
  const std::span<std::byte> bytes = tensor.bytes();
  for (auto element = bytes.begin(); element != bytes.end(); element += element_bytes) {
    std::reverse(element, element + element_bytes);
  }
}

}  // namespace

bool is_npy(std::span<const std::byte> content) { return as_text(content).starts_with(kMagic); }

NpyHeader parse_npy_header(std::span<const std::byte> content) {
  if (!is_npy(content)) {
    refuse_failed_download(as_text(content));
    fail("this is not a .npy file; write one with numpy.save");
  }
  const int version = read_at<uint8_t>(content, kMagic.size());
  require(version >= 1 && version <= 3, ".npy version {} is unknown; versions 1 to 3 are read", version);
  const size_t header_offset = version == 1 ? 10 : 12;
  const size_t header_bytes = version == 1 ? read_at<uint16_t>(content, 8) : read_at<uint32_t>(content, 8);
  const std::string_view header = as_text(slice(content, header_offset, header_bytes));

  const std::string_view descr = parse_descr(header);
  return {.dtype = dtype_of_descr(descr),
          .shape = parse_shape(header),
          .fortran_order = value_of(header, "fortran_order").starts_with("True"),
          .big_endian = descr.starts_with('>'),
          .data_offset = static_cast<int64_t>(header_offset + header_bytes)};
}

Tensor read_npy_elements(const NpyHeader& header, const std::function<void(std::span<std::byte>)>& fill) {
  Tensor tensor(header.dtype, header.shape);
  fill(tensor.bytes());
  if (header.fortran_order) copy_from_fortran_order(tensor.clone().bytes(), tensor);
  if (header.big_endian) swap_byte_order(tensor);
  normalise_bools(tensor);
  return tensor;
}

Tensor parse_npy(std::span<const std::byte> content) {
  const NpyHeader header = parse_npy_header(content);
  const auto data = slice(content, header.data_offset, element_count(header.shape) * size_of(header.dtype));
  return read_npy_elements(header,
                           [&](std::span<std::byte> elements) { std::ranges::copy(data, elements.begin()); });
}

Bytes serialize_npy(const Tensor& tensor) {
  std::string sizes;
  for (const int64_t size : tensor.shape()) sizes += fmt::format("{}{}", sizes.empty() ? "" : ", ", size);
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   size_of(tensor.dtype()) == 1 ? '|' : '<', type_code(tensor.dtype()), sizes,
                                   tensor.rank() == 1 ? "," : "");
  // Padded so that the elements start on a multiple of 64 bytes.
  constexpr int64_t kPreambleBytes = 10;
  header.resize(round_up(kPreambleBytes + std::ssize(header) + 1, 64) - kPreambleBytes, ' ');
  header.back() = '\n';
  header.insert(0, {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)});
  header.insert(0, kMagic);

  Bytes content(header.size() + tensor.bytes().size());
  std::ranges::copy(tensor.bytes(), std::ranges::copy(std::as_bytes(std::span(header)), content.begin()).out);
  return content;
}

Tensor read_npy(const std::filesystem::path& path) {
  const Bytes content = read_file(path);
  return with_context(path.string(), [&] { return parse_npy(content); });
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  write_file(path, serialize_npy(tensor));
}

}  // namespace vtakit
