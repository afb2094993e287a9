#include "support/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace vtakit {
namespace {

bool steers_a_terminal(char32_t code) {
  const bool is_control = (code < 0x20 && code != '\t' && code != '\n') || (code >= 0x7F && code <= 0x9F);
  const bool reorders_text = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return is_control || reorders_text;
}

// The bytes of the first character, or 0 if it is malformed or must not be shown.
size_t harmless_prefix(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const size_t ones = std::countl_one(lead);
  const size_t length = std::max<size_t>(ones, 1);
  if (ones == 1 || ones > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7F >> ones);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  // A lax terminal would decode an overlong form of ESC.
  constexpr char32_t kLeastCode[] = {0, 0x80, 0x800, 0x10000};
  const bool is_valid =
      code >= kLeastCode[length - 1] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
  return is_valid && !steers_a_terminal(code) ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    if (text.starts_with("\r\n")) text.remove_prefix(1);
    const size_t length = harmless_prefix(text);
    if (length > 0) shown += text.substr(0, length);
    if (length == 0) shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

}  // namespace vtakit
