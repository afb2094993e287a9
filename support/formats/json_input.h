// Reads the JSON files that people write, so that an error about a key or its value names the line.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/error.h"
#include "support/formats/json.h"

namespace vtakit {

// The keys, and the positions in lists, that lead from the top of a file to one value.
using KeyPath = std::vector<std::string>;

// An Error about one value. with_context forgets which, so readers use in_key instead.
class KeyError : public Error {
 public:
  KeyError(const std::string& message, KeyPath keys) : Error(message), keys_(std::move(keys)) {}
  const KeyPath& keys() const { return keys_; }

 private:
  KeyPath keys_;
};

// Raises `error` again as one about something under `key`, with any `context` before its message.
[[noreturn]] void rethrow_under_key(const Error& error, std::string_view key, std::string_view context);

// Runs `body`, which reads the value of `key`, and puts "`context`: " in front of any Error that it raises.
template <typename Body>
decltype(auto) in_key(std::string_view key, std::string_view context, Body&& body) {
  try {
    return body();
  } catch (const Error& error) {
    rethrow_under_key(error, key, context);
  }
}

// The same, for a body whose messages name the key themselves.
template <typename Body>
decltype(auto) at_key(std::string_view key, Body&& body) {
  return in_key(key, "", body);
}

// Hands the file's content to `read`. Errors name the file, and a KeyError its line too.
void visit_json_file(const std::filesystem::path& path, const std::function<void(const Json&)>& read);

template <typename Read>
auto from_json_file(const std::filesystem::path& path, Read read) {
  std::optional<std::invoke_result_t<Read, const Json&>> result;
  visit_json_file(path, [&](const Json& json) { result.emplace(read(json)); });
  return std::move(result).value();
}

// The object with its keys, which may be in any case, spelt as in `known`. Refuses any other key.
Json with_known_keys(const Json& object, const std::vector<std::string>& known);

// A finite number, which may be in quotes.
std::optional<double> to_number(const Json& value);
// The same for a whole number, from `min` to `max`.
std::optional<int> to_whole_number(const Json& value, int min, int max);

}  // namespace vtakit
