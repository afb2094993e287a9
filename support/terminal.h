// Makes text that came from a file safe to show.
#pragma once

#include <string>
#include <string_view>

namespace vtakit {

// Spells out as \xNN each byte that could steer a terminal: control characters other than tabs and line
// feeds, the marks that reorder text, and whatever is not UTF-8. A second call changes nothing.
std::string printable(std::string_view text);

}  // namespace vtakit
