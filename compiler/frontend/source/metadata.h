// What a model's file says about the model, which means nothing to the compiler and survives quantising.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace vtakit {

struct ModelMetadata {
  std::string producer_name;
  std::string producer_version;
  std::string domain;
  int64_t model_version = 0;
  std::string doc_string;
  std::string graph_name;
  std::string graph_doc_string;
  std::map<std::string, std::string> port_doc_strings;  // By the name of an input or an output.
  std::map<std::string, std::string> properties;        // ONNX's metadata_props.
};

}  // namespace vtakit
