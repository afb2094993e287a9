#include "compiler/frontend/onnx/limits.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <array>
#include <map>

namespace vtakit::importer {
namespace {

namespace pb = google::protobuf;

// All fields but numbers. A node of a real model takes about ten.
constexpr int64_t kMaxRecords = int64_t{1} << 24;
constexpr int64_t kMaxSparseBytes = int64_t{1} << 29;
constexpr int64_t kMaxExternalBytes = int64_t{1} << 34;

// What the fields of a kind of message hold, by their numbers. Asking protobuf each time is slow.
struct Layout {
  static constexpr int kFields = 32;

  bool is_node = false;
  std::array<const Layout*, kFields> message{};
  std::array<bool, kFields> is_number{};
};

class RecordCounter {
 public:
  explicit RecordCounter(std::span<const std::byte> content)
      : input_(reinterpret_cast<const uint8_t*>(content.data()), static_cast<int>(content.size())) {}

  void count_model() { count(layout_of(onnx::ModelProto::descriptor()), 0); }

 private:
  const Layout& layout_of(const pb::Descriptor* type) {
    const auto [entry, is_new] = layouts_.try_emplace(type, Layout{type == onnx::NodeProto::descriptor()});
    for (int number = 1; is_new && number < Layout::kFields; ++number) {
      const pb::FieldDescriptor* field = type->FindFieldByNumber(number);
      if (field == nullptr) continue;
      if (field->message_type() != nullptr) entry->second.message[number] = &layout_of(field->message_type());
      entry->second.is_number[number] = pb::FieldDescriptor::IsTypePackable(field->type());
    }
    if (is_new && type == onnx::FunctionProto::descriptor())
      entry->second.message[kFunctionDefaultsField] = &layout_of(onnx::AttributeProto::descriptor());
    return entry->second;
  }

  // Returns false at damage.
  bool count(const Layout& layout, int depth) {
    using Wire = pb::internal::WireFormatLite;
    if (depth > kMaxMessageDepth)
      fail("subgraphs and functions are nested past the limit of {}", kMaxNesting);
    if (layout.is_node && ++nodes_ > kMaxNodes) fail("the model is past the limit of {} nodes", kMaxNodes);
    // ONNX has no groups, but protobuf keeps each field of one that it meets. Field 0 stands for the unknown.
    int open_groups = 0;
    while (const uint32_t tag = input_.ReadTag()) {
      const Wire::WireType wire = Wire::GetTagWireType(tag);
      if (wire == Wire::WIRETYPE_START_GROUP) ++open_groups;
      const bool is_known = open_groups == 0 && Wire::GetTagFieldNumber(tag) < Layout::kFields;
      const int number = is_known ? Wire::GetTagFieldNumber(tag) : 0;
      if (!layout.is_number[number] && ++records_ > kMaxRecords)
        fail("the model is past the limit of {} names, attributes and other records", kMaxRecords);
      if (wire == Wire::WIRETYPE_END_GROUP && --open_groups < 0) return false;
      if (wire == Wire::WIRETYPE_START_GROUP || wire == Wire::WIRETYPE_END_GROUP) continue;
      if (layout.message[number] == nullptr || wire != Wire::WIRETYPE_LENGTH_DELIMITED) {
        if (!Wire::SkipField(&input_, tag)) return false;
        continue;
      }
      int size = 0;
      if (!input_.ReadVarintSizeAsInt(&size)) return false;
      const pb::io::CodedInputStream::Limit outer = input_.PushLimit(size);
      if (!count(*layout.message[number], depth + 1)) return false;
      input_.PopLimit(outer);
    }
    return input_.ConsumedEntireMessage();
  }

  pb::io::CodedInputStream input_;
  std::map<const pb::Descriptor*, Layout> layouts_;
  int64_t nodes_ = 0;
  int64_t records_ = 0;
};

class TensorCounter {
 public:
  void add(const onnx::GraphProto& graph) {
    for (const onnx::TensorProto& tensor : graph.initializer()) add(tensor);
    for (const onnx::SparseTensorProto& tensor : graph.sparse_initializer()) add(tensor);
    for (const onnx::NodeProto& node : graph.node()) add(node);
  }

  void add(const onnx::NodeProto& node) {
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.has_t()) add(attribute.t());
      if (attribute.has_sparse_tensor()) add(attribute.sparse_tensor());
      if (attribute.has_g()) add(attribute.g());
    }
  }

 private:
  void add(const onnx::TensorProto& tensor) {
    const int64_t bytes = bytes_of(tensor, tensor.dims());
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL) external_bytes_ += bytes;
    require(external_bytes_ <= kMaxExternalBytes, "the model's external data is past the limit of {} bytes",
            kMaxExternalBytes);
  }

  void add(const onnx::SparseTensorProto& tensor) {
    add(tensor.values());
    add(tensor.indices());
    sparse_bytes_ += bytes_of(tensor.values(), tensor.dims());
    require(sparse_bytes_ <= kMaxSparseBytes,
            "made dense, the model's sparse tensors are past the limit of {} bytes", kMaxSparseBytes);
  }

  // Of a tensor with this one's type and these sizes.
  static int64_t bytes_of(const onnx::TensorProto& tensor, const pb::RepeatedField<int64_t>& sizes) {
    const int64_t count = with_context("tensor '" + tensor.name() + "'",
                                       [&] { return element_count(Shape(sizes.begin(), sizes.end())); });
    return count * (is_dtype(tensor.data_type()) ? size_of(static_cast<DType>(tensor.data_type())) : 1);
  }

  int64_t sparse_bytes_ = 0;
  int64_t external_bytes_ = 0;
};

}  // namespace

void check_encoded_size(std::span<const std::byte> content) { RecordCounter(content).count_model(); }

void check_tensor_sizes(const onnx::ModelProto& model) {
  TensorCounter counter;
  counter.add(model.graph());
  for (const onnx::FunctionProto& function : model.functions()) {
    for (const onnx::NodeProto& node : function.node()) counter.add(node);
  }
}

}  // namespace vtakit::importer
