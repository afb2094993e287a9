#include "cli/input_files.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "compiler/vta/stored/schedule_file.h"
#include "runtime/module/samples.h"
#include "support/formats/json_input.h"

namespace vtakit::cli {
namespace {

bool names_images_or_folder(std::span<const runtime::Port> ports, std::span<const std::string> arguments) {
  return std::ranges::any_of(arguments, [&](const std::string& argument) {
    const std::string path = runtime::split_input_argument(ports, argument).second;
    std::error_code ignored;
    return is_image_file(path) || std::filesystem::is_directory(path, ignored);
  });
}

}  // namespace

InputFiles read_inputs(std::span<const runtime::Port> ports, std::span<const std::string> arguments,
                       const QuantizeFlags& flags) {
  if (names_images_or_folder(ports, arguments)) {
    const Dataset dataset = open_dataset(ports, arguments, flags.images);
    return {std::vector(ports.size(), dataset.origin(0)), dataset.stacked()};
  }
  const auto read = [&] { return runtime::read_input_files(ports, arguments, read_arrays); };
  InputFiles files = arguments.empty() ? with_context("no --input is given", read) : read();
  for (size_t i = 0; i < ports.size(); ++i) {
    // Unless a flag says how, bytes for a float input are more likely a slip than pixels.
    if (flags != QuantizeFlags{} && holds_pixels_for(ports[i], files.tensors[i]))
      files.tensors[i] = open_dataset({&ports[i], 1}, {&files.paths[i], 1}, flags.images).stacked()[0];
  }
  return files;
}

Json read_schedule_file(const std::filesystem::path& path) {
  return from_json_file(path, [](const Json& json) {
    accel::read_schedules(json);
    return json;
  });
}

std::vector<int64_t> read_labels(const std::string& path) {
  const std::vector<NamedTensor> arrays = read_arrays(path);
  const auto named = std::ranges::find(arrays, "labels", &NamedTensor::name);
  require(arrays.size() == 1 || named != arrays.end(), "{} holds {} arrays, and none is called 'labels'",
          path, arrays.size());
  const Tensor& tensor = (named != arrays.end() ? *named : arrays[0]).tensor;
  std::vector<int64_t> labels;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const double label = tensor.as_double(i);
    require(label >= 0 && label < kMaxTensorElements && label == std::floor(label),
            "{}: label {} is {}, which is no class number", path, i, label);
    labels.push_back(static_cast<int64_t>(label));
  }
  require(!labels.empty(), "{} holds no labels", path);
  return labels;
}

int64_t count_correct(const Tensor& scores, std::span<const int64_t> labels) {
  // The classes lie along the last axis but for trailing axes of size 1, which convolutional heads leave.
  Shape shape = scores.shape();
  while (shape.size() > 2 && shape.back() == 1) shape.pop_back();
  const int64_t classes = shape.empty() ? 1 : shape.back();
  if (scores.count() != classes * std::ssize(labels) || classes < 2) {
    fail("{} labels do not match the first output, of shape {}: it must hold a row of class scores for each",
         labels.size(), format_shape(scores.shape()));
  }
  int64_t correct = 0;
  for (int64_t row = 0; row < std::ssize(labels); ++row) {
    require(labels[row] < classes, "label {} is {}, but the model has only {} classes", row, labels[row],
            classes);
    const auto score = [&](int64_t category) { return scores.as_double(row * classes + category); };
    int64_t best = 0;
    for (int64_t category = 1; category < classes; ++category) {
      if (score(category) > score(best)) best = category;
    }
    correct += best == labels[row] ? 1 : 0;
  }
  return correct;
}

}  // namespace vtakit::cli
