// Finds the files of samples in a folder, in the order that people count them.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace vtakit {

// By extension: .npy, .npz or .pb; and .txt, .csv or .tsv.
bool is_array_file(const std::filesystem::path& path);
bool is_table_file(const std::filesystem::path& path);
// By extension, or by content where the extension says nothing.
bool is_image_file(const std::filesystem::path& path);

// Compares numbers as numbers, so that "img2" comes before "img10".
bool in_natural_order(std::string_view a, std::string_view b);

// All but the hidden ones, in natural order.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

// A file itself; or a folder's pictures and arrays at any depth, through links too, in natural order. Fails
// if it has none.
std::vector<std::filesystem::path> sample_files(const std::filesystem::path& path);

}  // namespace vtakit
