#include "compiler/frontend/tflite/file/model.h"

#include <algorithm>
#include <cmath>

#include "compiler/frontend/tflite/file/elements.h"
#include "compiler/frontend/tflite/file/options.h"
#include "compiler/frontend/tflite/file/schema.h"
#include "compiler/frontend/tflite/file/table.h"

namespace vtakit::tflite {
namespace {

constexpr size_t kMaxRank = 16;

void require_indices(const Ints& indices, size_t count, std::string_view what, int64_t least = 0) {
  for (const int64_t index : indices) {
    require(index >= least && index < static_cast<int64_t>(count),
            "the model is damaged: it refers to {} {}, and has {}", what, index, count);
  }
}

std::optional<Grid> read_grid(const Table& record, const TensorInfo& tensor) {
  using Record = schema::Quantization;
  Grid grid{record.list<float, float>(Record::kScales), record.list<int64_t>(Record::kZeroPoints),
            record.scalar<int32_t>(Record::kAxis)};
  // Converters leave scales on float tensors, and give plain integers a scale of zero.
  const bool has_scale = std::ranges::any_of(grid.scales, [](float scale) { return scale != 0; });
  if (!has_scale || is_float(tensor.dtype) || tensor.dtype == DType::kBool) return std::nullopt;

  if (grid.zero_points.size() <= 1)
    grid.zero_points.resize(grid.scales.size(), grid.zero_points.empty() ? 0 : int64_t{grid.zero_points[0]});
  require(grid.zero_points.size() == grid.scales.size(), "it has {} scales and {} zero points",
          grid.scales.size(), grid.zero_points.size());
  const int64_t bits = 8 * std::min<int64_t>(size_of(tensor.dtype), 4);
  const int64_t lowest = is_signed(tensor.dtype) ? -(int64_t{1} << (bits - 1)) : 0;
  for (size_t k = 0; k < grid.scales.size(); ++k) {
    require(std::isfinite(grid.scales[k]), "its scale is {}", grid.scales[k]);
    require(grid.zero_points[k] >= lowest && grid.zero_points[k] < lowest + (int64_t{1} << bits),
            "its zero point, {}, is no {}", grid.zero_points[k], name_of(tensor.dtype));
  }
  // Some converters gave a bias the axis of its weights.
  if (grid.scales.size() == 1 || tensor.shape.size() == 1) grid.axis = 0;
  require(grid.scales.size() == 1 || (grid.axis >= 0 && grid.axis < std::ssize(tensor.shape) &&
                                      tensor.shape[grid.axis] == std::ssize(grid.scales)),
          "it has {} scales for axis {} of {}", grid.scales.size(), grid.axis, format_shape(tensor.shape));
  return grid;
}

class Parser {
 public:
  Parser(std::span<const std::byte> content, Budget& budget) : file_(content, budget) {}

  Model parse() {
    const Table root = Table::root(file_);
    const auto version = root.scalar<uint32_t>(schema::Model::kVersion);
    require(version == schema::kVersion, "the model has version {} of TFLite's schema, and vtakit reads {}",
            version, schema::kVersion);
    for (const Table& buffer : root.tables(schema::Model::kBuffers)) buffers_.push_back(read_buffer(buffer));
    for (const Table& code : root.tables(schema::Model::kOperatorCodes)) names_.push_back(read_name(code));
    const std::vector<Table> subgraphs = root.tables(schema::Model::kSubgraphs);
    require(!subgraphs.empty(), "the model has no graph");
    subgraph_count_ = subgraphs.size();
    Model model;
    for (const Table& subgraph : subgraphs) model.subgraphs.push_back(read_subgraph(subgraph));
    return model;
  }

 private:
  // Data may follow the FlatBuffer in the file. An offset of 1 is the converter's placeholder.
  std::span<const std::byte> read_buffer(const Table& record) const {
    const auto offset = record.scalar<uint64_t>(schema::Buffer::kOffset);
    if (offset <= 1) return record.bytes(schema::Buffer::kData);
    return slice(file_.content, offset, record.scalar<uint64_t>(schema::Buffer::kSize));
  }

  // Codes outgrew their byte. Old files have only that, and new ones cap it at 127.
  static std::string read_name(const Table& record) {
    using Record = schema::OperatorCode;
    const int code =
        std::max<int>(record.scalar<int8_t>(Record::kNarrowCode), record.scalar<int32_t>(Record::kCode));
    return code == schema::kCustomOperator ? record.text(Record::kCustomName) : schema::operator_name(code);
  }

  Subgraph read_subgraph(const Table& record) {
    using Record = schema::Subgraph;
    Subgraph subgraph{.inputs = record.list<int32_t>(Record::kInputs),
                      .outputs = record.list<int32_t>(Record::kOutputs)};
    for (const Table& table : record.tables(Record::kTensors)) {
      TensorInfo& tensor = subgraph.tensors.emplace_back(TensorInfo{table.text(schema::Tensor::kName)});
      with_context(fmt::format("tensor {} '{}'", subgraph.tensors.size() - 1, tensor.name),
                   [&] { read_tensor(table, tensor); });
    }
    require_indices(subgraph.inputs, subgraph.tensors.size(), "tensor");
    require_indices(subgraph.outputs, subgraph.tensors.size(), "tensor");
    for (const Table& table : record.tables(Record::kOperators)) {
      with_context(fmt::format("operator {}", subgraph.operations.size()),
                   [&] { subgraph.operations.push_back(read_operation(table, subgraph.tensors.size())); });
    }
    return subgraph;
  }

  void read_tensor(const Table& record, TensorInfo& tensor) {
    using Record = schema::Tensor;
    const schema::ElementType type = schema::element_type(record.scalar<uint8_t>(Record::kType));
    const Table quantization = record.table(Record::kQuantization);
    tensor.dtype = type.dtype.value_or(DType::kUint8);
    tensor.is_complex = type.name == "COMPLEX64";
    tensor.is_variable = record.scalar<uint8_t>(Record::kIsVariable) != 0;
    tensor.shape = record.list<int32_t>(Record::kShape);
    tensor.signature = record.list<int32_t>(Record::kSignature);
    require(tensor.shape.size() <= kMaxRank, "it has {} axes, past the limit of {}", tensor.shape.size(),
            kMaxRank);
    if (tensor.signature.size() != tensor.shape.size()) tensor.signature.clear();

    if (!type.dtype) tensor.lacking = fmt::format("element type {}", type.name);
    if (quantization.scalar<uint8_t>(schema::Quantization::kDetailsType) != 0)
      tensor.lacking = "blockwise or custom quantisation";
    if (record.scalar<uint32_t>(Record::kExternalBuffer) != 0) tensor.lacking = "weights in another file";
    if (!tensor.lacking.empty()) return;
    tensor.grid = read_grid(quantization, tensor);

    // Buffer 0 is empty, and need not exist.
    const int64_t buffer = record.scalar<uint32_t>(Record::kBuffer);
    require_indices({buffer}, std::max<size_t>(buffers_.size(), 1), "buffer");
    const auto bytes = buffers_.empty() ? std::span<const std::byte>() : buffers_[buffer];
    if (record.has(Record::kSparsity)) {
      tensor.constant = read_sparse(bytes, type, tensor.shape, record.table(Record::kSparsity), file_.budget);
    } else if (!bytes.empty() || std::ranges::count(tensor.shape, 0) > 0) {
      tensor.constant = read_dense(bytes, type, tensor.shape, file_.budget);
    }
  }

  Operation read_operation(const Table& record, size_t tensor_count) {
    using Record = schema::Operator;
    const int64_t code = record.scalar<uint32_t>(Record::kCodeIndex);
    require_indices({code}, names_.size(), "operator code");
    file_.budget.spend(std::ssize(names_[code]));
    Operation operation{names_[code], record.list<int32_t>(Record::kInputs),
                        record.list<int32_t>(Record::kOutputs), record.list<int32_t>(Record::kIntermediates)};
    read_options(record, operation, file_.budget);
    require_indices(operation.inputs, tensor_count, "tensor", kNoTensor);
    require_indices(operation.outputs, tensor_count, "tensor");
    require_indices(operation.intermediates, tensor_count, "tensor");
    require_indices(operation.subgraphs, subgraph_count_, "subgraph");
    return operation;
  }

  FlatFile file_;
  std::vector<std::span<const std::byte>> buffers_;
  Texts names_;  // Of the operator codes.
  size_t subgraph_count_ = 0;
};

}  // namespace

Model parse_model(std::span<const std::byte> content, Budget& budget) {
  require(content.size() < FLATBUFFERS_MAX_BUFFER_SIZE, "the model is past the limit of 2 GiB");
  return Parser(content, budget).parse();
}

}  // namespace vtakit::tflite
