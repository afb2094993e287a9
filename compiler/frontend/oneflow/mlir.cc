#include "compiler/frontend/oneflow/mlir.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>

#include "compiler/frontend/source/source.h"

namespace vtakit::oneflow {
namespace {

using Text = std::string_view;

constexpr std::pair<Text, DType> kElementTypes[] = {
    {"f16", DType::kFloat16}, {"f32", DType::kFloat32}, {"f64", DType::kFloat64}, {"i1", DType::kBool},
    {"i8", DType::kInt8},     {"si8", DType::kInt8},    {"ui8", DType::kUint8},   {"i32", DType::kInt32},
    {"si32", DType::kInt32},  {"i64", DType::kInt64},   {"si64", DType::kInt64},
};

Text trimmed(Text text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

// The position of the first `wanted` outside strings and brackets, or the text's size.
size_t find_outside_brackets(Text text, char wanted) {
  int depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') in_string = !in_string;
    if (in_string || text.substr(at).starts_with("->")) {
      at += in_string && c != '\\' ? 0 : 1;
    } else if (depth == 0 && c == wanted) {
      return at;
    } else if (Text("([{<").find(c) != Text::npos) {
      ++depth;
    } else if (Text(")]}>").find(c) != Text::npos) {
      --depth;
    }
  }
  return text.size();
}

// Removes the text up to `separator`, and that, and returns the former.
Text take_until(Text& text, char separator) {
  const size_t end = find_outside_brackets(text, separator);
  const Text taken = trimmed(text.substr(0, end));
  text = trimmed(text.substr(std::min(end + 1, text.size())));
  return taken;
}

void expect(Text& text, Text start) {
  require(text.starts_with(start), "expected '{}' before '{}'", start, text.substr(0, 24));
  text = trimmed(text.substr(start.size()));
}

// Removes a list such as "(a, b)" from the front of the text.
std::vector<Text> take_list(Text& text, Text open, char close) {
  expect(text, open);
  require(find_outside_brackets(text, close) < text.size(), "a '{}' is missing: the file is cut short",
          close);
  std::vector<Text> items;
  for (Text list = take_until(text, close); !list.empty();) items.push_back(take_until(list, ','));
  return items;
}

template <typename T, typename... Base>
std::optional<T> parse_number(Text text, Base... base) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

TensorType parse_type(Text text) {
  expect(text, "tensor<");
  Text rest = take_until(text, '>');
  TensorType type;
  while (rest.find('x') != Text::npos) {
    const Text size = take_until(rest, 'x');
    type.shape.push_back(parse_number<int64_t>(size).value_or(kDynamic));
    require(type.shape.back() >= 0, "a tensor has the size '{}', and must have a fixed one", size);
  }
  element_count(type.shape);
  const auto* entry = std::ranges::find(kElementTypes, rest, &std::pair<Text, DType>::first);
  require(entry != std::end(kElementTypes), "the element type '{}' is not supported", rest);
  type.dtype = entry->second;
  return type;
}

// Infinities are written as their bits.
std::optional<double> parse_real(Text digits, Text type) {
  if (!digits.starts_with("0x")) return parse_number<double>(digits);
  const std::optional<uint64_t> bits = parse_number<uint64_t>(digits.substr(2), 16);
  if (!bits) return std::nullopt;
  return type == "f32" ? std::bit_cast<float>(static_cast<uint32_t>(*bits)) : std::bit_cast<double>(*bits);
}

void parse_attribute(Text text, Attributes& attributes) {
  const std::string name(take_until(text, '='));
  if (text.size() >= 2 && text.starts_with('"'))
    return attributes.set({name, std::string(text.substr(1, text.size() - 2))});
  if (text == "true" || text == "false") return attributes.set({name, int64_t{text == "true"}});
  if (text.starts_with('[')) {
    Ints list;
    for (Text item : take_list(text, "[", ']')) {
      const std::optional<int64_t> integer = parse_number<int64_t>(take_until(item, ':'));
      if (!integer) return;
      list.push_back(*integer);
    }
    return attributes.set({name, list});
  }
  const Text digits = take_until(text, ':');
  if (text.starts_with('f')) {
    if (const auto real = parse_real(digits, text)) attributes.set({name, *real});
  } else if (const auto integer = parse_number<int64_t>(digits)) {
    attributes.set({name, *integer});
  }
}

// %y, %indice = "oneflow.max_pool_2d"(%5) {stride = [2 : si32], ...} : (tensor<...>) -> (tensor<...>, ...)
Operation parse_operation(Text text) {
  Operation operation;
  Text results = take_until(text, '=');
  // "%0:3" declares three results, of which "%0#0" is the first.
  Text first = take_until(results, ',');
  operation.result = take_until(first, ':');
  if (!first.empty()) operation.result += "#0";

  expect(text, "\"oneflow.");
  operation.op = text.substr(0, text.find('"'));
  text.remove_prefix(operation.op.size());
  for (const Text operand : take_list(text, "\"(", ')')) operation.operands.emplace_back(operand);
  for (const Text attribute : take_list(text, "{", '}')) parse_attribute(attribute, operation.attributes);
  expect(text, ":");
  for (const Text type : take_list(text, "(", ')')) operation.operand_types.push_back(parse_type(type));
  require(operation.operand_types.size() == operation.operands.size(), "{} operands have {} types",
          operation.operands.size(), operation.operand_types.size());
  expect(text, "->");
  operation.type = parse_type(text.substr(text.starts_with('(') ? 1 : 0));
  return operation;
}

Operation parse_line(int number, Text line) {
  Operation operation = with_context(fmt::format("line {}", number), [&] { return parse_operation(line); });
  operation.line = number;
  return operation;
}

// The lines that hold operations, after their numbers.
std::vector<std::pair<int, Text>> operation_lines(Text text) {
  std::vector<std::pair<int, Text>> lines;
  for (int number = 1; !text.empty(); ++number) {
    const size_t end = std::min(text.find('\n'), text.size());
    const Text line = trimmed(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
    if (line.starts_with("oneflow.return")) return lines;
    if (line.starts_with('%')) lines.emplace_back(number, line);
    require(std::ssize(lines) <= importer::kMaxNodes, "the model is past the limit of {} nodes",
            importer::kMaxNodes);
  }
  // A line that is cut short says more.
  if (!lines.empty()) parse_line(lines.back().first, lines.back().second);
  fail("there is no oneflow.return: this is not a graph of OneFlow's, or it is cut short");
}

}  // namespace

std::vector<Operation> parse_operations(Text text) {
  std::vector<Operation> operations;
  for (const auto& [number, line] : operation_lines(text)) operations.push_back(parse_line(number, line));
  return operations;
}

}  // namespace vtakit::oneflow
