// The samples that one array or one file holds for one input.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/images.h"
#include "support/formats/npz.h"

namespace vtakit {

struct DataPart {
  std::string name;
  int64_t samples = 0;
  std::function<Tensor(int64_t index)> read;
};

// The arrays of a .npy, .npz or ONNX .pb file. Only an archive's have names.
std::vector<NamedTensor> read_arrays(const std::filesystem::path& path);

DataPart array_part(const runtime::Port& port, const std::string& name, const Tensor& array,
                    const ImageOptions& images);

// A file's part or, in order of name, those of a folder's files.
std::vector<DataPart> file_parts(const runtime::Port& port, const std::filesystem::path& path,
                                 const ImageOptions& images);

}  // namespace vtakit
