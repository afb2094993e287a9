// JSON as people write it. Callers that look inside a value also include <nlohmann/json.hpp>, which is slow
// to compile and so stays out of headers.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace vtakit {

using Json = nlohmann::ordered_json;

inline constexpr int kMaxJsonDepth = 64;

// Accepts comments and trailing commas. Refuses a key given twice. A syntax error names its line.
Json parse_json(std::string_view text);

// Errors name the file.
Json read_json_file(const std::filesystem::path& path);
void write_json_file(const std::filesystem::path& path, const Json& value);

}  // namespace vtakit
