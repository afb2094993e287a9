#include "support/table.h"

#include <algorithm>

#include "support/terminal.h"

namespace vtakit {
namespace {

// In UTF-8 code points.
size_t width_of(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

Table::Table(std::vector<std::string> headings) : headings_(std::move(headings)) {
  for (std::string& heading : headings_) {
    align_right_.push_back(heading.starts_with('>'));
    if (align_right_.back()) heading.erase(0, 1);
    heading = printable(heading);
  }
}

void Table::add_row(std::vector<std::string> cells) {
  cells.resize(headings_.size());
  // Names come from files, and must not be able to break lines or steer the terminal.
  for (std::string& cell : cells) {
    std::ranges::replace_if(cell, [](char byte) { return byte == '\n' || byte == '\t'; }, ' ');
    cell = printable(cell);
  }
  rows_.push_back(std::move(cells));
}

std::string Table::to_string() const {
  std::vector<size_t> widths(headings_.size());
  for (size_t column = 0; column < widths.size(); ++column) {
    for (const auto& row : rows_) widths[column] = std::max(widths[column], width_of(row[column]));
    if (widths[column] > 0) widths[column] = std::max(widths[column], width_of(headings_[column]));
  }
  const auto format_line = [&](const std::vector<std::string>& cells) {
    std::string line;
    for (size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::string padding(widths[column] - width_of(cells[column]), ' ');
      line += (align_right_[column] ? padding + cells[column] : cells[column] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    return line + '\n';
  };
  std::string text = format_line(headings_);
  if (text == "\n") text.clear();
  for (const auto& row : rows_) text += format_line(row);
  return text;
}

}  // namespace vtakit
