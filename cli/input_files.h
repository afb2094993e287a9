// The files of --input, --labels and --schedules.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/quantize_flags.h"
#include "runtime/module/tensor_files.h"
#include "support/formats/json.h"

namespace vtakit::cli {

using runtime::fit_inputs;
using runtime::InputFiles;

// An argument is [NAME=]FILE, where FILE is .npy, .npz, ONNX .pb, PNG or JPEG, or a folder of those.
InputFiles read_inputs(std::span<const runtime::Port> ports, std::span<const std::string> arguments,
                       const QuantizeFlags& flags);

// Checks the form of the schedules, so that a slip is named with its line.
Json read_schedule_file(const std::filesystem::path& path);

// Class numbers, in a tensor file. Among several arrays, they are the one called "labels".
std::vector<int64_t> read_labels(const std::string& path);

// The rows of `scores` whose greatest element is at their label.
int64_t count_correct(const Tensor& scores, std::span<const int64_t> labels);

}  // namespace vtakit::cli
