// A run's inputs and outputs as files, which `vtakit run` and `vtakit-run` treat alike.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "runtime/module/module.h"
#include "support/formats/npz.h"
#include "support/output_folder.h"

namespace vtakit::runtime {

// One entry for each port.
struct InputFiles {
  std::vector<std::string> paths;
  std::vector<Tensor> tensors;
};

// Gives a file's arrays. Only an archive's have names.
using ArrayReader = std::function<std::vector<NamedTensor>(const std::filesystem::path&)>;

// An argument is [NAME=]FILE. Where some of an archive's arrays bear the names of inputs, the others, such as
// labels, are left out. Otherwise all count, in order.
InputFiles read_input_files(std::span<const Port> ports, std::span<const std::string> arguments,
                            const ArrayReader& read);

// The tensors in their ports' element types. One that does not fit is an error that names its file.
std::vector<Tensor> fit_inputs(std::span<const Port> ports, const InputFiles& files);

std::filesystem::path output_file(const std::filesystem::path& folder, size_t index);

// What a run may write into the folder of --output.
OutputFolder run_folder(const std::filesystem::path& folder);

// They take the place of all of an earlier run's files; if one cannot be written, of none.
void write_outputs(const std::filesystem::path& folder, std::span<const Tensor> outputs);

}  // namespace vtakit::runtime
