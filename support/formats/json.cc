#include "support/formats/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "support/error.h"
#include "support/files.h"
#include "support/formats/failed_download.h"
#include "support/formats/json_input.h"
#include "support/text.h"

namespace vtakit {
namespace {

constexpr int64_t kMaxJsonValues = 1 << 21;

// Text that a strict parser takes, with lines and columns where they were.
struct StrictText {
  std::string text;
  std::vector<size_t> key_offsets;  // in the order of the text

  int64_t line_at(size_t offset) const {
    return 1 + std::ranges::count(std::string_view(text).substr(0, offset), '\n');
  }
};

// Turns comments and trailing commas into spaces.
StrictText to_strict(std::string text, std::string_view of_file) {
  constexpr size_t kNone = std::string::npos;
  for (size_t i = text.find('\r'); i != kNone; i = text.find('\r', i + 1)) {
    if (text[i + 1] != '\n') text[i] = '\n';
  }
  std::vector<size_t> key_offsets;
  int64_t values = 0;
  size_t previous = kNone;  // where the last token began
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = std::string_view(text).substr(i);
    if (rest.starts_with("//") || rest.starts_with('#') || rest.starts_with("/*")) {
      const bool block = rest.starts_with("/*");
      const size_t close = block ? rest.find("*/", 2) : std::min(rest.find('\n'), rest.size());
      if (close == kNone) break;
      const size_t length = block ? close + 2 : close;
      std::replace_if(&text[i], &text[i] + length, [](char c) { return c != '\n'; }, ' ');
      i += length - 1;
    } else if (std::isspace(static_cast<unsigned char>(text[i])) == 0) {
      if ((text[i] == '}' || text[i] == ']') && previous != kNone && text[previous] == ',')
        text[previous] = ' ';
      if ((text[i] == ',' || text[i] == '[' || text[i] == '{') && ++values > kMaxJsonValues)
        fail("the text{} is past the limit of {} values", of_file, kMaxJsonValues);
      if (text[i] == ':') key_offsets.push_back(previous);
      if (text[i] == 0) text[i] = 1;  // The parser would take it for the end, and pass over the rest.
      previous = i;
      if (text[i] == '"') {
        for (++i; i < text.size() && text[i] != '"'; ++i) i += text[i] == '\\' ? 1 : 0;
      }
    }
  }
  return {std::move(text), std::move(key_offsets)};
}

// What is wrong, given the parser's message and the text from the byte at which it stopped.
std::string explain_syntax(std::string_view message, std::string_view rest) {
  const auto says = [&](std::string_view words) { return message.find(words) != std::string_view::npos; };
  if (says("UTF-8")) return "the text is neither UTF-8 nor UTF-16; save it as UTF-8";
  if (says("backslash")) return "a backslash in text must be doubled; in a path, write / instead";
  if (says("control character U+000")) return "text in quotes runs past its line, or holds a tab";
  if (says("unexpected end of input"))
    return "the text ends too soon; a closing bracket or quote may be missing";
  if (rest.starts_with("/*")) return "this comment is not closed; end it with */";
  if (says("invalid literal")) {
    if (rest.starts_with('\'') || rest.starts_with("“") || rest.starts_with("”") || rest.starts_with("„") ||
        rest.starts_with("‘"))
      return "keys and text take straight double quotes";
    if (rest.starts_with("\u00A0")) return "this is a non-breaking space; type a plain one";
    return "keys and text take double quotes, numbers are decimal, and true, false and null are in lower "
           "case";
  }
  // Less the error's number and place, and the bytes last read, which may end within a character.
  message = message.substr(0, message.find("; last read"));
  const size_t dash = message.find(" - ");
  std::string cause(message.substr(dash != std::string_view::npos ? dash + 3 : message.find("] ") + 2));
  if (says("; expected '}'") || says("; expected ']'")) cause += " or a comma before it";
  return cause;
}

// Receives the parser's events. The library's own builder lets a repeated key pass, knows no lines, and takes
// quadratic time over an object's keys.
class JsonBuilder {
 public:
  // Errors begin "line N`of_file`: ". Also looks for the line of `sought`.
  JsonBuilder(std::string_view text, std::string of_file, KeyPath sought = {})
      : strict_(to_strict(std::string(text), of_file)),
        of_file_(std::move(of_file)),
        sought_(std::move(sought)) {
    Json::sax_parse(strict_.text, this);
  }

  Json take() { return std::move(root_); }
  // That of the key that comes closest, if any does.
  std::optional<int64_t> sought_line() const {
    return best_score_ > 0 ? std::optional(strict_.line_at(best_offset_)) : std::nullopt;
  }

  bool null() { return put(nullptr); }
  bool boolean(bool value) { return put(value); }
  bool number_integer(int64_t value) { return put(value); }
  bool number_unsigned(uint64_t value) { return put(value); }
  bool number_float(double value, const std::string& /*text*/) { return put(value); }
  bool string(std::string& value) { return put(std::move(value)); }
  bool binary(Json::binary_t& /*value*/) { return put(nullptr); }
  bool start_object(size_t /*size*/) { return open(Json::object()); }
  bool start_array(size_t /*size*/) { return open(Json::array()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& name) {
    // A key that lacks its colon is about to be refused.
    if (keys_read_ < strict_.key_offsets.size()) key_offset_ = strict_.key_offsets[keys_read_++];
    if (!open_.back().keys.insert(name).second)
      fail_at(key_offset_, fmt::format("the key \"{}\" is given twice; keep one", name));
    open_.back().key = name;
    compare_with_sought();
    return true;
  }

  bool parse_error(size_t bytes_read, const std::string& /*token*/, const Json::exception& error) {
    const size_t offset = std::min(std::max<size_t>(bytes_read, 1) - 1, strict_.text.size());
    fail_at(offset,
            "not valid JSON: " + explain_syntax(error.what(), std::string_view(strict_.text).substr(offset)));
  }

 private:
  struct Container {
    Json value;
    std::string key;  // of the member being read
    std::set<std::string> keys;
  };

  [[noreturn]] void fail_at(size_t offset, const std::string& cause) const {
    fail("line {}{}: {}", strict_.line_at(offset), of_file_, cause);
  }

  bool put(Json value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (Container& parent = open_.back(); parent.value.is_array()) {
      parent.value.push_back(std::move(value));
    } else {
      parent.value.get_ref<Json::object_t&>().emplace_back(parent.key, std::move(value));
    }
    return true;
  }

  bool open(Json empty) {
    if (std::ssize(open_) >= kMaxJsonDepth)
      fail_at(key_offset_, fmt::format("nested deeper than the limit of {} levels", kMaxJsonDepth));
    open_.emplace_back().value = std::move(empty);
    return true;
  }

  bool close() {
    Json value = std::move(open_.back().value);
    open_.pop_back();
    return put(std::move(value));
  }

  // The first key wins that shares the most steps with the path sought; the same spelling breaks a tie.
  void compare_with_sought() {
    int score = 0;
    for (size_t depth = 0; depth < std::min(open_.size(), sought_.size()); ++depth) {
      const Container& level = open_[depth];
      const std::string step = level.value.is_array() ? std::to_string(level.value.size()) : level.key;
      if (step.size() != sought_[depth].size() || to_upper(step) != to_upper(sought_[depth])) break;
      score += kMaxJsonDepth + (step == sought_[depth] ? 1 : 0);
    }
    if (score <= best_score_) return;
    best_score_ = score;
    best_offset_ = key_offset_;
  }

  StrictText strict_;
  std::string of_file_;
  KeyPath sought_;
  Json root_;
  std::vector<Container> open_;
  size_t keys_read_ = 0;
  size_t key_offset_ = 0;
  int best_score_ = 0;
  size_t best_offset_ = 0;
};

Json parse_json_of_file(const std::filesystem::path& path, const std::string& text) {
  with_context(path.string(), [&] { refuse_failed_download(text); });
  return JsonBuilder(text, " of " + path.string()).take();
}

}  // namespace

Json parse_json(std::string_view text) { return JsonBuilder(text, "").take(); }

Json read_json_file(const std::filesystem::path& path) {
  return parse_json_of_file(path, read_text_file(path));
}

void visit_json_file(const std::filesystem::path& path, const std::function<void(const Json&)>& read) {
  const std::string text = read_text_file(path);
  const Json json = parse_json_of_file(path, text);
  try {
    read(json);
  } catch (const Error& error) {
    const auto* about_key = dynamic_cast<const KeyError*>(&error);
    const auto line =
        about_key != nullptr ? JsonBuilder(text, "", about_key->keys()).sought_line() : std::nullopt;
    fail("{}{}: {}", line ? fmt::format("line {} of ", *line) : "", path.string(), error.what());
  }
}

void write_json_file(const std::filesystem::path& path, const Json& value) {
  // In ASCII, as the file may be a terminal, and names from a model are among its strings.
  write_file(path, value.dump(2, ' ', true, Json::error_handler_t::replace) + "\n");
}

}  // namespace vtakit
