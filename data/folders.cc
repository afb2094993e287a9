#include "data/folders.h"

#include <algorithm>

#include "data/image.h"
#include "support/error.h"
#include "support/text.h"

namespace vtakit {
namespace {

namespace fs = std::filesystem;

bool has_extension_among(const fs::path& path, std::initializer_list<std::string_view> extensions) {
  return std::ranges::count(extensions, to_upper(path.extension().string())) > 0;
}

// Removes the digits that `text` starts with, and returns them less their leading zeros.
std::string_view take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

// `around` holds the folders that lead here. A link back to one of them has nothing new.
void gather_files(const fs::path& folder, std::vector<fs::path>& around, std::vector<fs::path>& files) {
  if (std::ranges::any_of(around, [&](const fs::path& outer) { return fs::equivalent(outer, folder); }))
    return;
  around.push_back(folder);
  for (const fs::path& entry : entries_of(folder)) {
    std::error_code error;
    const fs::file_status status = fs::status(entry, error);
    require(!error, "cannot read {}: {}", entry.string(), error.message());
    if (fs::is_directory(status)) gather_files(entry, around, files);
    if (fs::is_regular_file(status) && (is_array_file(entry) || is_image_file(entry))) files.push_back(entry);
  }
  around.pop_back();
}

}  // namespace

bool is_array_file(const fs::path& path) { return has_extension_among(path, {".NPY", ".NPZ", ".PB"}); }

bool is_table_file(const fs::path& path) { return has_extension_among(path, {".TXT", ".CSV", ".TSV"}); }

bool is_image_file(const fs::path& path) {
  if (is_array_file(path) || is_table_file(path)) return false;
  std::error_code ignored;
  // Looking into a pipe would use it up.
  return has_image_extension(path) || (fs::is_regular_file(path, ignored) && has_image_content(path));
}

bool in_natural_order(std::string_view a, std::string_view b) {
  const bool in_byte_order = a < b;
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      const std::string_view first = take_number(a);
      const std::string_view second = take_number(b);
      if (first != second) return std::pair(first.size(), first) < std::pair(second.size(), second);
    } else {
      if (a[0] != b[0]) return a < b;
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a == b ? in_byte_order : a.empty();
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (!entry.path().filename().string().starts_with('.')) entries.push_back(entry.path());
  }
  require(!error, "cannot read {}: {}", folder.string(), error.message());
  std::ranges::sort(entries, in_natural_order,
                    [](const fs::path& path) -> std::string_view { return path.native(); });
  return entries;
}

std::vector<fs::path> sample_files(const fs::path& path) {
  if (std::error_code ignored; !fs::is_directory(path, ignored)) return {path};
  std::vector<fs::path> around;
  std::vector<fs::path> files;
  gather_files(path, around, files);
  require(!files.empty(), "{}: the folder is empty of pictures and of .npy, .npz and .pb files",
          path.string());
  return files;
}

}  // namespace vtakit
