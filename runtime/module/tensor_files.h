// A run's inputs and outputs as files, which `vtakit run` and `vtakit-run` treat alike.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "runtime/module/module.h"
#include "support/formats/npz.h"
#include "support/output_folder.h"

namespace vtakit::runtime {

// What one file holds. Only an archive's arrays have names.
struct GivenArrays {
  std::string input;   // The one that the file was given for, if any.
  std::string origin;  // For messages.
  std::vector<NamedTensor> arrays;
};

// The arrays that are inputs, each under its input's name, or under none for the next in order. An archive's
// go by their names, and the others, such as labels, are left out. Only where there is just one, or where
// numpy.savez was given no names, do they go by their order.
std::vector<NamedTensor> select_arrays(std::span<const Port> ports, GivenArrays given);

// One entry for each port.
struct BoundArrays {
  std::vector<std::string> origins;
  std::vector<Tensor> tensors;
};

BoundArrays bind_arrays(std::span<const Port> ports, std::span<const GivenArrays> given);

// The tensors in their ports' element types. One that does not fit is an error that names its file.
std::vector<Tensor> fit_inputs(std::span<const Port> ports, const BoundArrays& bound);

std::filesystem::path output_file(const std::filesystem::path& folder, size_t index);

// What a run may write into the folder of --output.
OutputFolder run_folder(const std::filesystem::path& folder);

// They take the place of all of an earlier run's files; if one cannot be written, of none.
void write_outputs(const std::filesystem::path& folder, std::span<const Tensor> outputs,
                   std::string_view samples_csv = {});

}  // namespace vtakit::runtime
