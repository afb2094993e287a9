#include "compiler/frontend/source/external_files.h"

#include <algorithm>

#include "support/error.h"

namespace vtakit::importer {

std::filesystem::path external_file(const std::filesystem::path& model, const std::string& location) {
  namespace fs = std::filesystem;
  const auto is_inside = [](const fs::path& folder, const fs::path& file) {
    return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
  };
  std::error_code error;
  const fs::path folder = fs::canonical(fs::absolute(model).parent_path(), error);
  const fs::path real_folder = fs::canonical(model, error).parent_path();
  const fs::path named = (folder / location).lexically_normal();
  fs::path file = fs::weakly_canonical(folder / location, error);
  if (error || !is_inside(folder, file)) {
    require(
        is_inside(folder, named),
        "its external data '{}' lies outside the model's folder: move the file there, and make the tensor's "
        "`location` its bare name",
        location);
    require(!error && file.parent_path() == real_folder,
            "its external data '{}' is a link that leads outside the model's folder: copy the folder with "
            "`cp -rL`, and use the copy",
            location);
  }
  require(fs::is_regular_file(file, error), "its external data '{}' is missing: put the file at {}", location,
          named.string());
  return file;
}

}  // namespace vtakit::importer
