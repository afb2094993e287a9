// Names the files that people hand over in place of a model.
#pragma once

#include <string_view>

namespace vtakit::importer {

// Fails, saying what the file is and what to do, if it is of a known kind that vtakit does not read.
void refuse_other_formats(std::string_view content);

}  // namespace vtakit::importer
