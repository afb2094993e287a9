#include "data/parts.h"

#include <algorithm>
#include <fstream>
#include <utility>

#include "compiler/frontend/onnx/reader.h"
#include "data/folders.h"
#include "runtime/module/samples.h"
#include "runtime/module/tensor_files.h"
#include "support/byte_reader.h"
#include "support/formats/failed_download.h"
#include "support/formats/npy.h"
#include "support/formats/npy_header.h"
#include "support/text.h"

namespace vtakit {
namespace {

namespace fs = std::filesystem;
using runtime::Port;

// A larger .npy file is read a row at a time.
constexpr uintmax_t kMaxWholeFileBytes = 1 << 22;

void read_range(const fs::path& path, int64_t offset, std::span<std::byte> part) {
  std::ifstream file(path, std::ios::binary);
  file.seekg(offset).read(reinterpret_cast<char*>(part.data()), std::ssize(part));
  require(file.good(), "{}: cannot read {} bytes at byte {}", path.string(), part.size(), offset);
}

// Nothing unless this is a whole .npy file, and each index of its first axis is one sample.
std::optional<DataPart> part_by_rows(const Port& port, const fs::path& path,
                                     const Preprocessing& preprocessing) {
  try {
    Bytes start(kMaxNpyHeaderBytes);
    read_range(path, 0, start);
    NpyHeader row = parse_npy_header(start);
    if (row.fortran_order || row.shape.empty()) return std::nullopt;
    const int64_t rows = std::exchange(row.shape[0], 1);
    const int64_t row_bytes = element_count(row.shape) * size_of(row.dtype);
    const int64_t data_bytes = static_cast<int64_t>(fs::file_size(path)) - row.data_offset;
    if (rows < 1 || row_bytes == 0 || data_bytes / row_bytes < rows) return std::nullopt;
    const auto part_of_row = [=](int64_t index) {
      const auto fill = std::bind_front(read_range, path, row.data_offset + index * row_bytes);
      return array_part(port, path, read_npy_elements(row, fill), preprocessing);
    };
    const DataPart first = part_of_row(0);
    const bool is_one_sequence = port.rows_interact && row.shape.size() == port.shape.size();
    if (first.samples != 1 || (is_one_sequence && !first.holds_pictures)) return std::nullopt;
    return DataPart{path, rows, [=](int64_t index) { return part_of_row(index).read(0); },
                    first.holds_pictures};
  } catch (const Error&) {
    return std::nullopt;  // Reading it whole says what, if anything, is wrong.
  }
}

DataPart file_part(std::span<const Port> ports, size_t input, const fs::path& path,
                   const Preprocessing& preprocessing) {
  const Port& port = ports[input];
  if (is_image_file(path))
    return {path, 1, [=](int64_t) { return read_image(port, path, preprocessing); }, true};
  std::error_code unknown;
  const uintmax_t size_bytes = fs::file_size(path, unknown);
  if (!unknown && size_bytes > kMaxWholeFileBytes) {
    if (std::optional<DataPart> part = part_by_rows(port, path, preprocessing)) return *std::move(part);
  }
  const auto whole = [=, all = std::vector(ports.begin(), ports.end())] {
    const Tensor array = runtime::select_arrays(all, {port.name, path, read_arrays(path)})[0].tensor;
    return array_part(port, path, array, preprocessing);
  };
  DataPart part = whole();
  if (unknown) return part;  // A pipe cannot be read again.
  // The file stays in memory from the reading of one of its samples until that of its last.
  part.read = [whole, open = std::optional<DataPart>()](int64_t index) mutable {
    if (!open) open = whole();
    Tensor sample = open->read(index);
    if (index + 1 == open->samples) open.reset();
    return sample;
  };
  return part;
}

}  // namespace

std::vector<NamedTensor> read_arrays(const fs::path& path) {
  const Bytes content = read_file(path);
  if (to_upper(path.extension().string()) == ".PB" && !is_npy(content)) return {{"", read_onnx_tensor(path)}};
  return with_context(path.string(), [&]() -> std::vector<NamedTensor> {
    if (is_zip(content)) return parse_npz(content);
    if (is_npy(content)) return {{"", parse_npy(content)}};
    refuse_failed_download(as_text(content));
    fail("this is no .npy, .npz or ONNX .pb file; write the tensor with numpy.save");
  });
}

DataPart array_part(const Port& port, const std::string& name, const Tensor& array,
                    const Preprocessing& preprocessing) {
  require(array.count() > 0 || array.shape() == port.shape, "{}: the array is empty: its shape is {}", name,
          format_shape(array.shape()));
  if (holds_pixels_for(port, array)) {
    return {name, array.shape()[0],
            [=](int64_t index) {
              return with_context(name, [&] { return image_from_stack(port, array, index, preprocessing); });
            },
            true};
  }
  const runtime::Stack stack = with_context(name, [&] { return runtime::fit_input(port, array); });
  return {name, stack.samples, [stack](int64_t index) {
            Tensor sample(stack.tensor.dtype(), stack.sample_shape);
            const size_t size_bytes = sample.bytes().size();
            std::ranges::copy(stack.tensor.bytes().subspan(index * size_bytes, size_bytes),
                              sample.bytes().begin());
            return sample;
          }};
}

std::vector<DataPart> file_parts(std::span<const Port> ports, size_t input, const fs::path& path,
                                 const Preprocessing& preprocessing) {
  std::vector<DataPart> parts;
  for (const fs::path& file : sample_files(path)) {
    parts.push_back(file_part(ports, input, file, preprocessing));
    parts.back().file = {file, file == path ? fs::path() : path};
  }
  return parts;
}

}  // namespace vtakit
