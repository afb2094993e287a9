#include "compiler/frontend/tflite/translation.h"

#include <algorithm>

namespace vtakit::tflite {
namespace {

// Of an operator's nodes, the one that does its work bears its plain name, and so stands for it in reports.
void name_layer(std::span<importer::SourceNode> nodes, const Call& call) {
  auto principal = std::ranges::find_if(nodes, [](const importer::SourceNode& node) {
    return node.op.starts_with("Conv") || node.op == "Gemm" || node.op == "MatMul";
  });
  if (principal == nodes.end())
    principal = std::ranges::find(nodes, call.principal(), [](const auto& node) { return node.outputs[0]; });
  if (principal != nodes.end()) principal->name = call.layer();
}

}  // namespace

const Translation* find_translation(std::string_view op) {
  for (const Translations table :
       {control_flow_translations(), detection_translations(), element_wise_translations(),
        image_translations(), indexing_translations(), product_translations(), recurrent_translations(),
        reduction_translations(), shape_translations()}) {
    const auto found = std::ranges::find(table, op, &Translation::op);
    if (found != table.end()) return &*found;
  }
  return nullptr;
}

std::vector<Value> translate(Context& context, int64_t subgraph, const std::vector<Value>& inputs) {
  const Subgraph& source = context.model.subgraphs[subgraph];
  Budget& budget = context.draft.budget;
  require(++context.depth <= importer::kMaxNesting,
          "subgraphs are nested past the limit of {}, or one calls itself", importer::kMaxNesting);
  require(inputs.size() == source.inputs.size(), "subgraph {} takes {} inputs, and is given {}", subgraph,
          source.inputs.size(), inputs.size());
  budget.spend_on_records(std::ssize(inputs) + std::ssize(source.operations) + std::ssize(source.outputs));

  Frame frame(source);
  for (size_t k = 0; k < inputs.size(); ++k) frame.write(source.inputs[k], inputs[k].shared());
  for (const Operation& operation : source.operations) {
    budget.spend_on_records(std::ssize(operation.inputs) + std::ssize(operation.outputs));
    const Translation& translation = *find_translation(operation.op);
    Call call(context, frame, operation, translation.onnx_op);
    std::vector<importer::SourceNode>& nodes = context.draft.graph->nodes;
    const size_t first = nodes.size();
    with_context(fmt::format("{} '{}'", operation.op, call.layer()), [&] { translation.apply(call); });
    if (operation.subgraphs.empty()) name_layer(std::span(nodes).subspan(first), call);
  }
  std::vector<Value> outputs;
  for (const int64_t tensor : source.outputs) outputs.push_back(frame.read(tensor, budget).shared());
  --context.depth;
  return outputs;
}

}  // namespace vtakit::tflite
