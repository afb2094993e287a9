// Translates a subgraph, operator by operator. Each file of operators/ has one family and its table.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "compiler/frontend/tflite/call.h"

namespace vtakit::tflite {

struct Translation {
  std::string_view op;
  void (*apply)(Call&);
  std::string_view onnx_op;  // For a function that serves several.
};
using Translations = std::span<const Translation>;

Translations control_flow_translations();
Translations detection_translations();
Translations element_wise_translations();
Translations image_translations();
Translations indexing_translations();
Translations product_translations();
Translations recurrent_translations();
Translations reduction_translations();
Translations shape_translations();

// Null if vtakit lacks the operator.
const Translation* find_translation(std::string_view op);

// Writes the subgraph's nodes into the graph at hand, and returns its outputs.
std::vector<Value> translate(Context& context, int64_t subgraph, const std::vector<Value>& inputs);

}  // namespace vtakit::tflite
