#include "compiler/frontend/onnx/export.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <set>

#include "compiler/frontend/onnx/metadata.h"
#include "support/byte_reader.h"

namespace vtakit {
namespace {

// The first opset in which most canonical forms are valid.
constexpr int64_t kCanonicalOpset = 18;

int64_t ir_version_for(int64_t opset) { return opset <= 18 ? 8 : opset <= 20 ? 9 : opset <= 22 ? 10 : 11; }

void write_tensor(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int>(tensor.dtype()));
  for (const int64_t size : tensor.shape()) proto.add_dims(size);
  proto.set_raw_data(std::string(as_text(tensor.bytes())));
}

// Two to a byte, the first in the low half.
void write_int4(const Tensor& tensor, onnx::TensorProto& proto) {
  constexpr int kInt4 = 22;  // TensorProto::INT4, which is newer than some distributions' headers.
  std::string packed((tensor.count() + 1) / 2, 0);
  const std::span<const int8_t> values = tensor.values<int8_t>();
  for (size_t i = 0; i < values.size(); ++i)
    packed[i / 2] = static_cast<char>(packed[i / 2] | (values[i] & 0xF) << (i % 2 * 4));
  proto.set_data_type(kInt4);
  for (const int64_t size : tensor.shape()) proto.add_dims(size);
  proto.set_raw_data(std::move(packed));
}

void write_type(const std::string& name, const TensorType& type, onnx::ValueInfoProto& proto,
                const Texts& symbols = {}) {
  proto.set_name(name);
  onnx::TypeProto::Tensor& tensor = *proto.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int>(type.dtype));
  onnx::TensorShapeProto& shape = *tensor.mutable_shape();
  for (size_t axis = 0; axis < type.shape.size(); ++axis) {
    onnx::TensorShapeProto::Dimension& size = *shape.add_dim();
    if (type.shape[axis] != kDynamic) {
      size.set_dim_value(type.shape[axis]);
    } else if (axis < symbols.size() && !symbols[axis].empty()) {
      size.set_dim_param(symbols[axis]);
    }
  }
}

void write_attribute(const Attribute& attribute, onnx::AttributeProto& proto) {
  using Kind = onnx::AttributeProto;
  proto.set_name(attribute.name);
  if (const auto* integer = std::get_if<int64_t>(&attribute.value)) {
    proto.set_type(Kind::INT);
    proto.set_i(*integer);
  } else if (const auto* real = std::get_if<double>(&attribute.value)) {
    proto.set_type(Kind::FLOAT);
    proto.set_f(static_cast<float>(*real));
  } else if (const auto* text = std::get_if<std::string>(&attribute.value)) {
    proto.set_type(Kind::STRING);
    proto.set_s(*text);
  } else if (const auto* ints = std::get_if<Ints>(&attribute.value)) {
    proto.set_type(Kind::INTS);
    for (const int64_t each : *ints) proto.add_ints(each);
  } else if (const auto* reals = std::get_if<Reals>(&attribute.value)) {
    proto.set_type(Kind::FLOATS);
    for (const double each : *reals) proto.add_floats(static_cast<float>(each));
  } else if (const auto* texts = std::get_if<Texts>(&attribute.value)) {
    proto.set_type(Kind::STRINGS);
    for (const std::string& each : *texts) proto.add_strings(each);
  } else {
    proto.set_type(Kind::TENSOR);
    write_tensor(std::get<Tensor>(attribute.value), *proto.mutable_t());
  }
}

class NamePool {
 public:
  std::string take(const std::string& wish) {
    std::string name = wish;
    while (!taken_.insert(name).second) name = fmt::format("{}#{}", wish, ++repeats_[wish] + 1);
    return name;
  }

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> repeats_;
};

// What a model's graphs share.
struct ModelState {
  NamePool values;
  NamePool nodes;
  int64_t opset = kCanonicalOpset;
};

class GraphWriter {
 public:
  GraphWriter(ModelState& model, const Graph& graph, onnx::GraphProto& proto)
      : model_(model), graph_(graph), proto_(proto) {}

  void write_main(const ExportOptions& options) {
    four_bit_constants_ = options.four_bit_constants;
    for (const ValueId id : graph_.inputs) {
      const std::string& name = names_[id] = model_.values.take(graph_.values[id].name);
      const auto symbols = options.symbols.find(name);
      write_type(name, graph_.type(id), *proto_.add_input(),
                 symbols == options.symbols.end() ? Texts{} : symbols->second);
    }
    write_body(graph_.output_names);
  }

  // The first `parameters` inputs are the subgraph's own. ONNX finds the rest by their names outside it.
  void write_subgraph(const std::string& name, size_t parameters, std::span<const std::string> arguments) {
    proto_.set_name(name);
    for (size_t k = 0; k < graph_.inputs.size(); ++k) {
      const ValueId id = graph_.inputs[k];
      names_[id] = k < parameters ? model_.values.take(name + "/input") : arguments[k - parameters];
      if (k < parameters) write_type(names_[id], graph_.type(id), *proto_.add_input());
    }
    write_body(Texts(graph_.outputs.size(), name + "/output"));
  }

 private:
  void write_body(const Texts& output_names) {
    std::vector<std::pair<ValueId, std::string>> copies;
    for (size_t k = 0; k < graph_.outputs.size(); ++k) {
      const ValueId id = graph_.outputs[k];
      const bool has_its_name = names_.contains(id) && names_[id] == output_names[k];
      const std::string name = has_its_name ? names_[id] : model_.values.take(output_names[k]);
      write_type(name, graph_.type(id), *proto_.add_output());
      if (has_its_name) continue;
      if (graph_.constant(id) != nullptr || !names_.emplace(id, name).second) copies.emplace_back(id, name);
    }
    for (const Node& node : graph_.nodes) write_node(node);
    for (const auto& [id, name] : copies) {
      onnx::NodeProto& copy = *proto_.add_node();
      copy.set_op_type("Identity");
      copy.add_input(name_of_value(id, name + "/value"));
      copy.add_output(name);
    }
  }

  // A constant becomes an initialiser when it is first named.
  std::string name_of_value(ValueId id, const std::string& fallback) {
    if (id == kNoValue) return "";
    if (names_.contains(id)) return names_[id];
    const Value& value = graph_.values[id];
    names_[id] = model_.values.take(value.name.empty() ? fallback : value.name);
    if (value.constant) {
      onnx::TensorProto& initializer = *proto_.add_initializer();
      initializer.set_name(names_[id]);
      (four_bit_constants_.contains(id) ? write_int4 : write_tensor)(*value.constant, initializer);
    }
    return names_[id];
  }

  // Before opset 21, GroupNormalization had a scale and a bias for each group.
  std::string for_each_channel(const Node& normalization, ValueId id) {
    const int64_t channels = graph_.type(normalization.inputs[0]).shape[1];
    const int64_t count = graph_.type(id).shape[0];
    if (count == channels || channels == kDynamic) return names_.at(id);
    std::vector<int64_t> groups;
    for (int64_t channel = 0; channel < channels; ++channel) groups.push_back(channel * count / channels);
    onnx::TensorProto& indices = *proto_.add_initializer();
    indices.set_name(model_.values.take(normalization.name + "/groups"));
    write_tensor(Tensor::of({channels}, groups), indices);
    onnx::NodeProto& gather = *proto_.add_node();
    gather.set_op_type("Gather");
    gather.add_input(names_.at(id));
    gather.add_input(indices.name());
    gather.add_output(model_.values.take(normalization.name + "/channels"));
    return gather.output(0);
  }

  // The first opset that has the node in the form in which it is written.
  int64_t opset_for(const Node& node) const {
    const bool has_other_width =
        node.op == "DequantizeLinear" &&
        (size_of(graph_.type(node.inputs[0]).dtype) == 2 || four_bit_constants_.contains(node.inputs[0]));
    if (node.op == "RMSNormalization" || node.op == "RotaryEmbedding") return 23;
    if (has_other_width || node.attributes.has("block_size") || node.op == "GroupNormalization") return 21;
    return node.op == "DFT" || node.op == "Gelu" || node.op == "GridSample" ? 20 : kCanonicalOpset;
  }

  void write_node(const Node& node) {
    if (node.op.starts_with("vta.")) {
      fail("{} cannot be written as ONNX, which has no {}", describe(node), node.op);
    }
    model_.opset = std::max(model_.opset, opset_for(node));
    Texts inputs;
    for (const ValueId id : node.inputs) {
      inputs.push_back(name_of_value(id, fmt::format("{}/input{}", node.name, inputs.size())));
    }
    if (node.op == "GroupNormalization") {
      for (const size_t k : {1, 2}) inputs[k] = for_each_channel(node, node.inputs[k]);
    }
    while (!inputs.empty() && inputs.back().empty()) inputs.pop_back();

    onnx::NodeProto& proto = *proto_.add_node();
    proto.set_op_type(node.op);
    proto.set_name(model_.nodes.take(node.name));
    const size_t own_inputs = node.op == "If"     ? 1
                              : node.op == "Loop" ? 2 + carried_count(node)
                                                  : inputs.size();
    for (size_t k = 0; k < own_inputs; ++k) proto.add_input(inputs[k]);
    for (const ValueId id : node.outputs) proto.add_output(name_of_value(id, node.name + "/output"));

    Attributes attributes = node.attributes;
    attributes.erase(
        "unrounded_size");  // The importer's own: Resize then has the meaning of the file's opset.
    attributes.erase("scan_outputs");
    // Opset 20 renamed "bilinear" and "bicubic".
    if (node.op == "GridSample" && attributes.text("mode", "").starts_with("bi"))
      attributes.set({"mode", std::string(attributes.text("mode", "").substr(2))});
    if (node.op == "Split" && inputs.size() == 1) attributes.set({"num_outputs", std::ssize(node.outputs)});
    for (const Attribute& attribute : attributes.all()) write_attribute(attribute, *proto.add_attribute());
    for (size_t k = 0; k < node.subgraphs.size(); ++k) {
      onnx::AttributeProto& attribute = *proto.add_attribute();
      attribute.set_name(node.op == "Loop" ? "body" : k == 0 ? "then_branch" : "else_branch");
      attribute.set_type(onnx::AttributeProto::GRAPH);
      GraphWriter(model_, node.subgraphs[k], *attribute.mutable_g())
          .write_subgraph(node.name + "/" + attribute.name(), node.op == "Loop" ? own_inputs : 0,
                          std::span(inputs).subspan(own_inputs));
    }
  }

  ModelState& model_;
  const Graph& graph_;
  onnx::GraphProto& proto_;
  std::map<ValueId, std::string> names_;
  std::set<ValueId> four_bit_constants_;
};

}  // namespace

Bytes export_onnx(const Graph& graph, const ExportOptions& options) {
  ModelState model{.opset = std::max(options.least_opset, kCanonicalOpset)};
  onnx::ModelProto proto;
  GraphWriter(model, graph, *proto.mutable_graph()).write_main(options);
  write_metadata(options.metadata, proto);
  proto.set_ir_version(ir_version_for(model.opset));
  proto.add_opset_import()->set_version(model.opset);

  const size_t size_bytes = proto.ByteSizeLong();
  require(size_bytes <= INT32_MAX, "the model takes {} bytes, past the 2 GiB that an ONNX file holds",
          size_bytes);
  Bytes content(size_bytes);
  proto.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(content.data()));
  return content;
}

}  // namespace vtakit
