#include "compiler/frontend/tflite/file/options.h"

#include <flatbuffers/flexbuffers.h>

#include <cmath>
#include <ranges>

#include "compiler/frontend/tflite/file/schema.h"

namespace vtakit::tflite {
namespace {

struct Field {
  std::string name;
  std::string type;
};

std::vector<Field> fields_in(std::string_view description) {
  std::vector<Field> fields;
  for (const auto word : std::views::split(description, ' ')) {
    const std::string field(word.begin(), word.end());
    fields.push_back({field.substr(0, field.find(':')), field.substr(field.find(':') + 1)});
  }
  return fields;
}

void read_builtin_options(int type, const Table& table, Operation& operation) {
  int number = 0;
  for (const auto& [name, kind] : fields_in(schema::option_fields(type))) {
    const int field = number++;
    if (kind == "subgraph") operation.subgraphs.push_back(table.scalar<int32_t>(field));
    if (!table.has(field)) continue;
    if (kind == "byte") operation.options.set({name, int64_t{table.scalar<uint8_t>(field)}});
    if (kind == "int") operation.options.set({name, int64_t{table.scalar<int32_t>(field)}});
    if (kind == "float") operation.options.set({name, double{table.scalar<float>(field)}});
    if (kind == "ints") operation.options.set({name, table.list<int32_t>(field)});
    if (kind == "text") operation.options.set({name, table.text(field)});
  }
}

Attributes read_flexbuffer(const std::vector<uint8_t>& bytes, std::string_view keys) {
  std::vector<uint8_t> visited;
  require(flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited), "its options are damaged");
  const flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
  Attributes options;
  for (const auto& [name, kind] : fields_in(keys)) {
    const flexbuffers::Reference value = map[name];
    if (value.IsNull()) continue;
    require(value.IsNumeric() || value.IsBool(), "its option {} is no number", name);
    const double number = value.AsDouble();
    require(std::abs(number) <= (kind == "int" ? INT32_MAX : INFINITY), "its option {} is {}", name, number);
    options.set(kind == "int" ? Attribute{name, static_cast<int64_t>(number)} : Attribute{name, number});
  }
  return options;
}

// MediaPipe stores a C struct of three integers, in which SAME is 1 and VALID is 2.
Attributes read_mediapipe_options(std::span<const std::byte> bytes) {
  const auto field = [&](size_t number) { return int64_t{read_at<int32_t>(bytes, 4 * number)}; };
  return {{"padding", field(0) - 1}, {"stride_w", field(1)}, {"stride_h", field(2)}};
}

}  // namespace

void read_options(const Table& record, Operation& operation, Budget& budget) {
  using Record = schema::Operator;
  if (const std::string_view keys = schema::custom_option_keys(operation.op); !keys.empty()) {
    operation.options = read_flexbuffer(record.list<uint8_t, uint8_t>(Record::kCustomOptions), keys);
  } else if (operation.op == "Convolution2DTransposeBias") {
    operation.options = read_mediapipe_options(record.bytes(Record::kCustomOptions));
  } else {
    read_builtin_options(record.scalar<uint8_t>(Record::kOptionsType), record.table(Record::kOptions),
                         operation);
    read_builtin_options(schema::kLaterOptions + record.scalar<uint8_t>(Record::kLaterOptionsType),
                         record.table(Record::kLaterOptions), operation);
  }
  budget.spend_on_records(std::ssize(operation.options.all()));
}

}  // namespace vtakit::tflite
