#include "compiler/frontend/tflite/survey.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/frontend/tflite/translation.h"

namespace vtakit::tflite {
namespace {

// A file may also hold other signatures' subgraphs, which never run.
std::vector<const Subgraph*> subgraphs_in_use(const Model& model) {
  std::vector<const Subgraph*> used{model.subgraphs.data()};
  std::set<int64_t> seen{0};
  for (size_t k = 0; k < used.size(); ++k) {
    for (const Operation& operation : used[k]->operations) {
      for (const int64_t index : operation.subgraphs) {
        if (seen.insert(index).second) used.push_back(&model.subgraphs[index]);
      }
    }
  }
  return used;
}

std::string_view way_out(const std::map<std::string, int64_t>& missing) {
  if (missing.contains("edgetpu-custom-op") || missing.contains("ethos-u"))
    return "It was compiled for another accelerator: give the .tflite file that it was compiled from.";
  if (std::ranges::any_of(missing, [](const auto& entry) { return entry.first.starts_with("Flex"); }))
    return "Convert it without SELECT_TF_OPS, using the operators and types that docs/tflite.md lists.";
  return "Convert it with the operators and types that docs/tflite.md lists.";
}

}  // namespace

void require_supported(const Model& model) {
  std::map<std::string, int64_t> missing;
  std::set<std::string> others;
  for (const Subgraph* subgraph : subgraphs_in_use(model)) {
    const auto note_tensors = [&](const Ints& tensors) {
      for (const int64_t tensor : tensors) {
        if (tensor != kNoTensor) others.insert(subgraph->tensors[tensor].lacking);
      }
    };
    note_tensors(subgraph->inputs);
    note_tensors(subgraph->outputs);
    for (const Operation& operation : subgraph->operations) {
      if (find_translation(operation.op) == nullptr) ++missing[operation.op];
      note_tensors(operation.inputs);
      note_tensors(operation.outputs);
    }
  }
  others.erase("");
  Texts lines;
  for (const auto& [op, count] : missing)
    lines.push_back(fmt::format("operator {} ({} {})", op, count, count == 1 ? "node" : "nodes"));
  lines.insert(lines.end(), others.begin(), others.end());
  require(lines.empty(), "the model needs what vtakit lacks:\n  {}\n{}", join(lines, "\n  "),
          way_out(missing));
}

bool is_statically_quantised(const Model& model) {
  const Subgraph& main = model.subgraphs[0];
  const std::set<int64_t> inputs(main.inputs.begin(), main.inputs.end());
  const auto is_quantised_input = [&](int64_t tensor) {
    return inputs.contains(tensor) && is_quantised(main.tensors[tensor]);
  };
  // A float model may take bytes, which it dequantises at once.
  return std::ranges::any_of(main.operations, [&](const Operation& operation) {
    return operation.op == "QUANTIZE" ||
           (operation.op != "DEQUANTIZE" && std::ranges::any_of(operation.inputs, is_quantised_input));
  });
}

bool keeps_state(const Model& model) {
  const Subgraph& main = model.subgraphs[0];
  const auto is_state = [&](int64_t tensor) {
    return tensor != kNoTensor && main.tensors[tensor].is_variable;
  };
  return std::ranges::any_of(main.operations, [&](const Operation& operation) {
    return operation.op == "ASSIGN_VARIABLE" || std::ranges::any_of(operation.inputs, is_state);
  });
}

}  // namespace vtakit::tflite
