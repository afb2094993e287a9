#include "tests/testing/model_folder.h"

#include <cmath>

#include "support/formats/npy.h"
#include "tests/testing/fixtures.h"

namespace vtakit {

double relative_error(const Tensor& result, const Tensor& expected) {
  require(result.dtype() == expected.dtype() && result.shape() == expected.shape(), "got {} {}, not {} {}",
          name_of(result.dtype()), format_shape(result.shape()), name_of(expected.dtype()),
          format_shape(expected.shape()));
  double difference = 0;
  double norm = 0;
  for (int64_t i = 0; i < expected.count(); ++i) {
    difference += std::pow(result.as_double(i) - expected.as_double(i), 2);
    norm += std::pow(expected.as_double(i), 2);
  }
  if (std::isnan(difference)) return INFINITY;
  return difference == 0 ? 0 : std::sqrt(difference / norm);
}

ModelFolder::ModelFolder(const std::string& name) : path_(shared_dir() / "models" / name) {}

std::vector<std::string> ModelFolder::with_inputs(std::vector<std::string> words) const {
  for (const auto& input : numbered("input")) words.insert(words.end(), {"--input", input});
  return words;
}

double ModelFolder::error_of_outputs(const std::filesystem::path& outputs) const {
  double worst = 0;
  int index = 0;
  for (const auto& expected : numbered("expected")) {
    const Tensor result = read_npy(outputs / fmt::format("output_{}.npy", index++));
    worst = std::max(worst, relative_error(result, read_npy(expected)));
  }
  return worst;
}

std::vector<std::filesystem::path> ModelFolder::numbered(const std::string& stem) const {
  const auto path_of = [&](size_t index) { return path_ / fmt::format("{}_{}.npy", stem, index); };
  std::vector<std::filesystem::path> paths{path_of(0)};
  while (exists(path_of(paths.size()))) paths.push_back(path_of(paths.size()));
  return paths;
}

}  // namespace vtakit
