// Decides which other files a model may read.
#pragma once

#include <filesystem>
#include <string>

namespace vtakit::importer {

// The regular file that `location` names, from the folder of the file `model`. With links followed, it must
// lie inside that folder, or else right beside the model's real file: Hugging Face's cache keeps all files in
// one folder of blobs, and links to them by name. The model could read those anyway, if it were opened there.
std::filesystem::path external_file(const std::filesystem::path& model, const std::string& location);

}  // namespace vtakit::importer
