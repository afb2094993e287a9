#include "runtime/remote/address.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>

#include "support/error.h"

namespace vtakit::remote {
namespace {

constexpr std::string_view kScheme = "ssh://";

// Removes from `text` its first `separator` and what follows, and returns the latter.
std::optional<std::string_view> take_tail(std::string_view& text, char separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string_view tail = text.substr(at + 1);
  text = text.substr(0, at);
  return tail;
}

// Zero unless all of the text is a number.
unsigned to_number(std::string_view text, int base) {
  unsigned number = 0;
  return std::from_chars(text.begin(), text.end(), number, base).ptr == text.end() ? number : 0;
}

std::string unescape(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      plain += text[i];
      continue;
    }
    const std::string_view digits = text.substr(i + 1, 2);
    require(digits.size() == 2 && to_number(digits, 16) != 0, "'%{}' is no escape; write a % as %25", digits);
    plain += static_cast<char>(to_number(digits, 16));
    i += 2;
  }
  return plain;
}

// ssh would take a name that starts with a dash for an option, and may hand a name to a shell.
void require_name(std::string_view kind, std::string_view name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("._-@:%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  require(!name.empty() && name[0] != '-' && std::ranges::all_of(name, is_allowed), "'{}' is no {}'s name",
          name, kind);
}

bool has_password(std::string_view url, std::string_view authority) {
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) return authority.find(':') < at;
  // A slash or a question mark in a password ends the authority early, in what is no port.
  const std::optional<std::string_view> port = take_tail(authority, ':');
  return port && !authority.starts_with('[') && to_number(*port, 10) == 0 &&
         url.find('@') != std::string_view::npos;
}

void parse_authority(std::string_view host, Address& address) {
  if (const size_t at = host.rfind('@'); at != std::string_view::npos) {
    require_name("user", host.substr(0, at));
    address.destination = host.substr(0, at + 1);
    host.remove_prefix(at + 1);
  }
  // An IPv6 address has colons of its own, and so stands in brackets.
  const size_t colon = host.find(':', host.starts_with('[') ? host.find(']') : 0);
  if (colon != std::string_view::npos) {
    const unsigned port = to_number(host.substr(colon + 1), 10);
    require(port >= 1 && port <= 65535, "the port must be from 1 to 65535, not '{}'", host.substr(colon + 1));
    address.port = static_cast<int>(port);
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  require_name("host", host);
  address.destination += host;
}

void parse_options(std::optional<std::string_view> rest, Address& address) {
  while (rest) {
    std::string_view key = *rest;
    rest = take_tail(key, '&');
    const std::string_view value = take_tail(key, '=').value_or("");
    require(key == "device" || key == "via", "the options are device and via, not '{}'", key);
    require(!value.empty(), "{} needs a value", key);
    (key == "device" ? address.device : address.via) = unescape(value);
  }
}

}  // namespace

bool is_address(std::string_view device) { return device.starts_with(kScheme); }

Address parse_address(std::string_view url) {
  require(is_address(url), "'{}' does not start with {}", url, kScheme);
  std::string_view authority = url.substr(kScheme.size());
  const std::optional<std::string_view> options = take_tail(authority, '?');
  const std::string_view path = take_tail(authority, '/').value_or("");
  // Ahead of the messages that quote the address.
  require(!has_password(url, authority),
          "an ssh:// address takes no password; ssh asks for it, or uses your key");

  return with_context(url, [&] {
    Address address;
    parse_authority(authority, address);
    if (path == "~" || path.starts_with("~/")) {
      address.folder = "." + unescape(path.substr(1));
    } else if (!path.empty()) {
      address.folder = "/" + unescape(path);
    }
    parse_options(options, address);
    return address;
  });
}

}  // namespace vtakit::remote
