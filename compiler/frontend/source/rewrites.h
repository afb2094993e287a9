// Turns the forms that an operator has in ONNX files into its canonical one, or into other operators.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "compiler/frontend/source/sequences.h"
#include "compiler/ops/builder.h"
#include "compiler/ops/registry.h"

namespace vtakit::importer {

using ValueIds = std::vector<ValueId>;

// A node on its way into the graph.
struct Call {
  Builder& build;
  int64_t opset;
  Node node;
  int output_count;
  Sequences* sequences;

  bool has(int position) const { return node.input(position) != kNoValue; }
  // Fails if the input is left out, or is a sequence.
  ValueId input(int position) const;
  TensorType type(int position) const { return build.type(input(position)); }
  void set_input(int position, ValueId id);
  // For a rewrite that reads the node itself: fails on more inputs, or on an attribute that is not among
  // `attributes`, which are separated by spaces. Ignoring one could change the result.
  void accept(int max_inputs, std::string_view attributes) const;
  // Adds another node of this opset, in whatever form.
  ValueId add(std::string op, ValueIds inputs, Attributes attributes = {}) const;
  // Adds `node` as it now stands.
  ValueIds emit() const { return build.add(node, output_count); }
};

struct Rewrite {
  std::string_view name;
  // An output that the rewrite does not compute is kNoValue.
  ValueIds (*apply)(Call&);
  // For the manual.
  std::string_view becomes;
  ops::InputSet shaping_inputs = 0;
};

std::span<const Rewrite> standard_rewrites();
std::span<const Rewrite> composite_rewrites();
std::span<const Rewrite> quantised_rewrites();
std::span<const Rewrite> sequence_rewrites();
// Other tools' operators, in dialects/.
std::span<const Rewrite> ort_fusion_rewrites();
std::span<const Rewrite> ort_attention_rewrites();
std::span<const Rewrite> ort_weight_rewrites();
std::span<const Rewrite> qonnx_rewrites();
// One of those, in any domain that exporters have put it in. Null if there is none.
const Rewrite* find_qonnx_rewrite(std::string_view op);

// Those of all the tables above.
const std::vector<Rewrite>& all_rewrites();
// Null if there is none.
const Rewrite* find_rewrite(std::string_view op);

// The rewrite of TfIdfVectorizer.
ValueIds count_ngrams(Call& call);

// Adds the canonical nodes that compute the call, and returns their outputs.
ValueIds add_canonical(Call call);

}  // namespace vtakit::importer
