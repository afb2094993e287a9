#include "data/parts.h"

#include <algorithm>
#include <fstream>
#include <utility>

#include "compiler/frontend/onnx/reader.h"
#include "data/dataset.h"
#include "runtime/module/samples.h"
#include "support/byte_reader.h"
#include "support/formats/npy.h"
#include "support/formats/npy_header.h"
#include "support/formats/stand_ins.h"
#include "support/text.h"

namespace vtakit {
namespace {

namespace fs = std::filesystem;
using runtime::Port;

// A larger .npy file is read a row at a time.
constexpr uintmax_t kMaxWholeFileBytes = 1 << 22;
constexpr int64_t kMaxHeaderBytes = 1 << 16;

Tensor array_for(const Port& port, const fs::path& path) {
  const std::vector<NamedTensor> arrays = read_arrays(path);
  const auto named = std::ranges::find(arrays, port.name, &NamedTensor::name);
  require(arrays.size() == 1 || named != arrays.end(), "{} holds {} arrays, and none is called '{}'",
          path.string(), arrays.size(), port.name);
  return named != arrays.end() ? named->tensor : arrays[0].tensor;
}

Bytes read_stretch(const fs::path& path, int64_t offset, int64_t size_bytes) {
  Bytes content(size_bytes);
  std::ifstream file(path, std::ios::binary);
  file.seekg(offset).read(reinterpret_cast<char*>(content.data()), size_bytes);
  require(file.good(), "{}: cannot read {} bytes at byte {}", path.string(), size_bytes, offset);
  return content;
}

// Nothing unless this is a whole .npy file, and each index of its first axis is one sample.
std::optional<DataPart> part_by_rows(const Port& port, const fs::path& path, const ImageOptions& images) {
  try {
    NpyHeader row = parse_npy_header(read_stretch(path, 0, kMaxHeaderBytes));
    if (row.fortran_order || row.shape.empty()) return std::nullopt;
    const int64_t rows = std::exchange(row.shape[0], 1);
    const int64_t row_bytes = element_count(row.shape) * size_of(row.dtype);
    const int64_t data_bytes = static_cast<int64_t>(fs::file_size(path)) - row.data_offset;
    if (rows < 1 || row_bytes == 0 || data_bytes / row_bytes < rows) return std::nullopt;
    const auto part_of_row = [=](int64_t index) {
      const Bytes data = read_stretch(path, row.data_offset + index * row_bytes, row_bytes);
      return array_part(port, path, decode_npy(row, data), images);
    };
    if (part_of_row(0).samples != 1) return std::nullopt;
    return DataPart{path, rows, [=](int64_t index) { return part_of_row(index).read(0); }};
  } catch (const Error&) {
    return std::nullopt;  // Reading it whole says what, if anything, is wrong.
  }
}

DataPart file_part(const Port& port, const fs::path& path, const ImageOptions& images) {
  if (is_image_file(path)) return {path, 1, [=](int64_t) { return read_image(port, path, images); }};
  std::error_code unknown;
  const uintmax_t size_bytes = fs::file_size(path, unknown);
  if (!unknown && size_bytes > kMaxWholeFileBytes) {
    if (std::optional<DataPart> part = part_by_rows(port, path, images)) return *std::move(part);
  }
  const auto whole = [=] { return array_part(port, path, array_for(port, path), images); };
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

bool is_data_file(const fs::path& path) {
  const std::string extension = to_upper(path.extension().string());
  return is_image_file(path) || extension == ".NPY" || extension == ".NPZ" || extension == ".PB";
}

std::vector<fs::path> data_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file() && is_data_file(path)) {
      files.push_back(path);
    }
  }
  require(!files.empty(), "{}: the folder is empty of PNG, JPEG, .npy, .npz and .pb files", folder.string());
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::vector<NamedTensor> read_arrays(const fs::path& path) {
  const Bytes content = read_file(path);
  if (to_upper(path.extension().string()) == ".PB" && !is_npy(content)) return {{"", read_onnx_tensor(path)}};
  return with_context(path.string(), [&]() -> std::vector<NamedTensor> {
    if (is_zip(content)) return parse_npz(content);
    if (is_npy(content)) return {{"", parse_npy(content)}};
    refuse_stand_ins(as_text(content));
    fail("this is no .npy, .npz or ONNX .pb file; write the tensor with numpy.save");
  });
}

DataPart array_part(const Port& port, const std::string& name, const Tensor& array,
                    const ImageOptions& images) {
  require(array.count() > 0 || array.shape() == port.shape, "{}: the array is empty: its shape is {}", name,
          format_shape(array.shape()));
  if (holds_pixels_for(port, array)) {
    return {name, array.shape()[0], [=](int64_t index) {
              return with_context(name, [&] { return image_from_stack(port, array, index, images); });
            }};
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

std::vector<fs::path> sample_files(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) ? data_files_in(path) : std::vector{path};
}

std::vector<DataPart> file_parts(const Port& port, const fs::path& path, const ImageOptions& images) {
  std::vector<DataPart> parts;
  for (const fs::path& file : sample_files(path)) parts.push_back(file_part(port, file, images));
  return parts;
}

}  // namespace vtakit
