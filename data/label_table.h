// Labels in a .txt or .csv file: a class number in each row, by order or beside a file's name.
#pragma once

#include <string_view>

#include "data/labels.h"

namespace vtakit {

std::vector<int64_t> labels_of_table(std::string_view text, const LabelTarget& target);

}  // namespace vtakit
