#include "data/labels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "data/folders.h"
#include "data/label_table.h"
#include "support/files.h"

namespace vtakit {
namespace {

namespace fs = std::filesystem;

std::vector<int64_t> labels_of_array(const Tensor& array, const LabelTarget& target) {
  const bool is_one_hot =
      array.count() != target.rows && array.rank() >= 2 && array.shape().back() == target.classes;
  std::vector<double> numbers(is_one_hot ? target.classes : 1);
  require_label_count(array.count() / std::ssize(numbers), target);
  std::vector<int64_t> labels;
  for (int64_t next = 0; next < array.count();) {
    for (double& number : numbers) number = array.as_double(next++);
    const std::string place = fmt::format("label {}", labels.size());
    labels.push_back(is_one_hot ? one_hot_class(numbers, place) : to_class(numbers[0], target, place));
  }
  return labels;
}

std::vector<int64_t> labels_of_file(const fs::path& path, const LabelTarget& target) {
  if (is_table_file(path)) {
    const std::string text = read_text_file(path);
    return with_context(path.string(), [&] { return labels_of_table(text, target); });
  }
  const std::vector<NamedTensor> arrays = read_arrays(path);
  const auto named = std::ranges::find(arrays, "labels", &NamedTensor::name);
  require(arrays.size() == 1 || named != arrays.end(), "{} holds {} arrays, and none is called 'labels'",
          path.string(), arrays.size());
  const Tensor& array = (named != arrays.end() ? *named : arrays[0]).tensor;
  return with_context(path.string(), [&] { return labels_of_array(array, target); });
}

// The one just inside the folder that was given, or else the file's own.
fs::path class_folder_of(const SampleFile& file) {
  const fs::path inside = file.folder.empty() ? fs::path() : file.path.lexically_relative(file.folder);
  const fs::path member = inside.has_parent_path() ? file.folder / *inside.begin() / "." : file.path;
  return fs::absolute(member).lexically_normal().parent_path();
}

bool is_named_by_number(const fs::path& folder) {
  const std::string name = folder.filename();
  return !name.empty() && name.size() < 10 && name.find_first_not_of("0123456789") == std::string::npos;
}

std::vector<int64_t> labels_of_folders(const LabelTarget& target) {
  require(!target.files.empty(),
          "labels from folders need a folder of pictures as the input, and one row of scores for each");
  std::vector<fs::path> folders;
  for (const SampleFile& file : target.files) {
    folders.push_back(class_folder_of(file));
    require(folders.back().parent_path() == folders[0].parent_path(),
            "{} and {} are not in class folders side by side; put each picture in its class's folder",
            target.files[0].path.string(), file.path.string());
  }

  std::map<fs::path, int64_t> classes;
  if (std::ranges::all_of(folders, is_named_by_number)) {
    for (const fs::path& folder : folders)
      classes[folder] = to_class(std::stod(folder.filename()), target, "the folder " + folder.string());
  } else {
    require(std::set(folders.begin(), folders.end()).size() > 1,
            "all the samples are in {}; labels from folders need a folder for each class",
            folders[0].string());
    // Training frameworks sort the names as text. Empty folders count, since they keep the later ones at
    // their numbers.
    std::vector<fs::path> entries = entries_of(folders[0].parent_path());
    std::ranges::sort(entries);
    for (const fs::path& entry : entries) {
      if (fs::is_directory(entry)) classes.emplace(entry, classes.size());
    }
    require(std::ssize(classes) == target.classes,
            "{} has {} class folders, but the model has {} classes; name each folder by its class's number",
            folders[0].parent_path().string(), classes.size(), target.classes);
  }
  std::vector<int64_t> labels;
  for (const fs::path& folder : folders) {
    require(classes.contains(folder), "{} is hidden, so it is no class folder", folder.string());
    labels.push_back(classes[folder]);
  }
  return labels;
}

}  // namespace

std::vector<int64_t> read_labels(const LabelSource& source, const LabelTarget& target) {
  if (const auto* array = std::get_if<Tensor>(&source)) return labels_of_array(*array, target);
  if (const auto* path = std::get_if<fs::path>(&source)) return labels_of_file(*path, target);
  return labels_of_folders(target);
}

int64_t to_class(double number, const LabelTarget& target, std::string_view place) {
  require(number >= 0 && number == std::floor(number), "{} is {}, which is no class number", place, number);
  require(number < static_cast<double>(target.classes),
          "{} is {}, but the model has only {} classes, which count from 0", place, number, target.classes);
  return static_cast<int64_t>(number);
}

int64_t one_hot_class(std::span<const double> row, std::string_view place) {
  // Smoothed labels pass too.
  const auto is_hot = [](double share) { return share > 0.5; };
  const auto is_share = [](double share) { return share >= 0 && share <= 1; };
  require(std::ranges::all_of(row, is_share) && std::ranges::count_if(row, is_hot) == 1,
          "{} has a number for each of the {} classes, but is not one-hot: one must be 1, and the rest 0",
          place, row.size());
  return std::ranges::find_if(row, is_hot) - row.begin();
}

void require_label_count(int64_t count, const LabelTarget& target) {
  require(count == target.rows, "{} labels do not match the {} {}", count, target.rows,
          target.files.empty() ? "rows of class scores in the first output" : "samples");
}

}  // namespace vtakit
