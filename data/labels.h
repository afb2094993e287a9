// The right classes of a run's samples, from wherever people keep them.
#pragma once

#include <span>
#include <variant>
#include <vector>

#include "data/parts.h"

namespace vtakit {

// Each sample's class is the folder that it is in.
struct ClassFolders {};

// An array of class numbers or one-hot rows; a file with one; a .txt, .csv or .tsv file; or the folders.
using LabelSource = std::variant<Tensor, std::filesystem::path, ClassFolders>;

// What the labels are for: the rows of a model's first output.
struct LabelTarget {
  int64_t rows = 0;
  int64_t classes = 0;
  std::span<const SampleFile> files;  // Each row's, or none.
};

// A class for each row. Fails unless the source gives just that, and in one way only.
std::vector<int64_t> read_labels(const LabelSource& source, const LabelTarget& target);

// For the readers of labels. `place` is "line 3" or "label 7".
int64_t to_class(double number, const LabelTarget& target, std::string_view place);
int64_t one_hot_class(std::span<const double> row, std::string_view place);
void require_label_count(int64_t count, const LabelTarget& target);

}  // namespace vtakit
