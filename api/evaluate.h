// Judges a classifier's scores by the labels, and lists what each sample was.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/labels.h"
#include "report/model_report.h"

namespace vtakit::api {

// The rows and the classes of `samples` tensors of scores. Fails unless the shape can be a classifier's.
LabelTarget label_target(Shape scores, int64_t samples, std::span<const SampleFile> files);

struct Evaluation {
  std::vector<int64_t> labels;
  // Each row's best class, and the first of several equal ones. A row with NaN in it has none, and is wrong.
  std::vector<std::optional<int64_t>> predictions;
  Accuracy accuracy;
};

Evaluation evaluate(const Tensor& scores, std::vector<int64_t> labels);

// samples.csv: "row,file", and where each sample has a label also "label,prediction".
std::string samples_csv(std::span<const SampleFile> files, const std::optional<Evaluation>& evaluation);

}  // namespace vtakit::api
