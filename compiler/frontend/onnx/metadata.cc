#include "compiler/frontend/onnx/metadata.h"

#include <onnx/onnx_pb.h>

namespace vtakit {

ModelMetadata read_metadata(const onnx::ModelProto& proto) {
  const onnx::GraphProto& graph = proto.graph();
  ModelMetadata metadata{.producer_name = proto.producer_name(),
                         .producer_version = proto.producer_version(),
                         .domain = proto.domain(),
                         .model_version = proto.model_version(),
                         .doc_string = proto.doc_string(),
                         .graph_name = graph.name(),
                         .graph_doc_string = graph.doc_string()};
  for (const auto* ports : {&graph.input(), &graph.output()}) {
    for (const onnx::ValueInfoProto& port : *ports) {
      if (!port.doc_string().empty()) metadata.port_doc_strings[port.name()] = port.doc_string();
    }
  }
  for (const auto& property : proto.metadata_props()) metadata.properties[property.key()] = property.value();
  return metadata;
}

void write_metadata(const ModelMetadata& metadata, onnx::ModelProto& proto) {
  onnx::GraphProto& graph = *proto.mutable_graph();
  proto.set_producer_name(metadata.producer_name.empty() ? "vtakit" : metadata.producer_name);
  if (!metadata.producer_version.empty()) proto.set_producer_version(metadata.producer_version);
  if (!metadata.domain.empty()) proto.set_domain(metadata.domain);
  if (metadata.model_version != 0) proto.set_model_version(metadata.model_version);
  if (!metadata.doc_string.empty()) proto.set_doc_string(metadata.doc_string);
  graph.set_name(metadata.graph_name.empty() ? "main" : metadata.graph_name);
  if (!metadata.graph_doc_string.empty()) graph.set_doc_string(metadata.graph_doc_string);
  for (auto* ports : {graph.mutable_input(), graph.mutable_output()}) {
    for (onnx::ValueInfoProto& port : *ports) {
      const auto text = metadata.port_doc_strings.find(port.name());
      if (text != metadata.port_doc_strings.end()) port.set_doc_string(text->second);
    }
  }
  for (const auto& [key, value] : metadata.properties) {
    onnx::StringStringEntryProto& property = *proto.add_metadata_props();
    property.set_key(key);
    property.set_value(value);
  }
}

}  // namespace vtakit
