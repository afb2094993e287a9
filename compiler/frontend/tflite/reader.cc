#include "compiler/frontend/tflite/reader.h"

#include <algorithm>

#include "compiler/frontend/tflite/dilations.h"
#include "compiler/frontend/tflite/survey.h"
#include "compiler/frontend/tflite/translation.h"
#include "support/byte_reader.h"

namespace vtakit::tflite {
namespace {

// A file need not name its tensors, nor name them apart.
class PortNames {
 public:
  Name take(const TensorInfo& tensor, std::string_view kind, size_t position) {
    require(!tensor.is_complex, "{} '{}' is complex, which is not supported", kind, tensor.name);
    Name name = tensor.name.empty() ? fmt::format("{}_{}", kind, position) : tensor.name;
    while (!taken_.insert(name).second) name += fmt::format("_{}", position);
    return name;
  }

 private:
  std::set<Name> taken_;
};

importer::SourceInput describe_input(const Name& name, const TensorInfo& tensor) {
  const Shape& shape = tensor.signature.empty() ? tensor.shape : tensor.signature;
  require(std::ranges::all_of(shape, [](int64_t size) { return size >= kDynamic; }),
          "input '{}' has the shape {}", name, format_shape(shape));
  return {name, tensor.dtype, shape, Texts(shape.size())};
}

}  // namespace

bool is_tflite(std::span<const std::byte> content) {
  return content.size() >= 8 && as_text(content.subspan(4, 4)) == "TFL3";
}

importer::SourceModel read_tflite_model(std::span<const std::byte> content) {
  Budget budget(std::ssize(content));
  Model model = parse_model(content, budget);
  require_supported(model);
  std::ranges::for_each(model.subgraphs, restore_dilations);
  Context context{model, {budget}, is_statically_quantised(model)};
  const Subgraph& main = model.subgraphs[0];
  importer::SourceGraph& graph = context.draft.model.graph;

  PortNames names;
  std::vector<Value> inputs;
  for (const int64_t tensor : main.inputs) {
    budget.spend_on_records(1 + std::ssize(main.tensors[tensor].name));
    inputs.emplace_back(names.take(main.tensors[tensor], "input", inputs.size()));
    graph.inputs.push_back(describe_input(inputs.back().name(), main.tensors[tensor]));
  }
  for (Value& output : translate(context, 0, inputs)) {
    const TensorInfo& tensor = main.tensors[main.outputs[graph.outputs.size()]];
    budget.spend_on_records(1 + std::ssize(tensor.name));
    graph.outputs.push_back(names.take(tensor, "output", graph.outputs.size()));
    Writer writer(context.draft, layer_name(tensor, "output"));
    const Name stored = output.stored(writer);
    graph.nodes.push_back({"Identity", writer.layer() + "/Identity", {stored}, {graph.outputs.back()}});
  }
  importer::sort_topologically(graph);
  if (keeps_state(model)) {
    context.draft.model.notes.emplace_back(
        "This model has variables. Each sample starts from their initial values, as in a new interpreter. To "
        "carry state from one run to the next, convert the model with its state as inputs and outputs.");
  }
  return std::move(context.draft.model);
}

}  // namespace vtakit::tflite
