// The samples that one array or one file holds for one input.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/preprocessing.h"
#include "support/formats/npz.h"

namespace vtakit {

struct SampleFile {
  std::filesystem::path path;
  std::filesystem::path folder;  // The folder that was given, if the file was found in one.
};

struct DataPart {
  std::string name;
  int64_t samples = 0;
  std::function<Tensor(int64_t index)> read;
  bool holds_pictures = false;
  SampleFile file;  // Empty for an array in memory.
};

// The arrays of a .npy, .npz or ONNX .pb file. Only an archive's have names.
std::vector<NamedTensor> read_arrays(const std::filesystem::path& path);

DataPart array_part(const runtime::Port& port, const std::string& name, const Tensor& array,
                    const Preprocessing& preprocessing);

// For `ports[input]`: a file's part, or those of a folder's files.
std::vector<DataPart> file_parts(std::span<const runtime::Port> ports, size_t input,
                                 const std::filesystem::path& path, const Preprocessing& preprocessing);

}  // namespace vtakit
