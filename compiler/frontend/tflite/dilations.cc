#include "compiler/frontend/tflite/dilations.h"

#include <algorithm>
#include <array>

namespace vtakit::tflite {
namespace {

// Empty unless that input is a constant of `count` int32.
Ints parameter(const Subgraph& subgraph, const Operation& operation, size_t input, int64_t count) {
  if (input >= operation.inputs.size() || operation.inputs[input] == kNoTensor) return {};
  const std::optional<Tensor>& constant = subgraph.tensors[operation.inputs[input]].constant;
  if (!constant || constant->dtype() != DType::kInt32 || constant->count() != count) return {};
  return {constant->values<int32_t>().begin(), constant->values<int32_t>().end()};
}

bool is_plain_convolution(const Operation& operation) {
  const auto is_one = [&](const char* name) { return operation.options.integer(name, 1) == 1; };
  return (operation.op == "CONV_2D" || operation.op == "DEPTHWISE_CONV_2D") &&
         operation.options.flag("padding") &&
         std::ranges::all_of(std::array{"stride_h", "stride_w", "dilation_h", "dilation_w"}, is_one);
}

// Whether `conv` has taken on the work of the other two.
bool merge(const Subgraph& subgraph, const Operation& split, Operation& conv, const Operation& join) {
  if (!is_plain_convolution(conv) || join.op != "BATCH_TO_SPACE_ND" || join.outputs.size() != 1) return false;
  const Ints blocks = parameter(subgraph, split, 1, 2);
  const Ints added = parameter(subgraph, split, 2, 4);
  const Ints cropped = parameter(subgraph, join, 2, 4);
  if (blocks.empty() || added.empty() || cropped.empty() || parameter(subgraph, join, 1, 2) != blocks)
    return false;
  Ints pads;
  for (const size_t k : {0, 2, 1, 3}) pads.push_back(added[k] - cropped[k]);
  if (std::ranges::min(pads) < 0) return false;

  conv.inputs[0] = split.inputs[0];
  conv.outputs = join.outputs;
  conv.options.set({"dilation_h", blocks[0]});
  conv.options.set({"dilation_w", blocks[1]});
  conv.options.set({"pads", pads});
  return true;
}

}  // namespace

void restore_dilations(Subgraph& subgraph) {
  std::vector<int64_t> reads(subgraph.tensors.size());
  std::vector<Operation*> reader(subgraph.tensors.size());
  for (const int64_t tensor : subgraph.outputs) ++reads[tensor];
  for (Operation& operation : subgraph.operations) {
    for (const int64_t tensor : operation.inputs) {
      if (tensor == kNoTensor) continue;
      ++reads[tensor];
      if (tensor == operation.inputs[0]) reader[tensor] = &operation;
    }
  }
  const auto sole_reader = [&](const Operation& operation) {
    const bool has_one = operation.outputs.size() == 1 && reads[operation.outputs[0]] == 1;
    return has_one ? reader[operation.outputs[0]] : nullptr;
  };

  for (Operation& split : subgraph.operations) {
    Operation* conv = split.op == "SPACE_TO_BATCH_ND" ? sole_reader(split) : nullptr;
    Operation* join = conv != nullptr ? sole_reader(*conv) : nullptr;
    if (join != nullptr && merge(subgraph, split, *conv, *join)) split.op = join->op = "";
  }
  std::erase_if(subgraph.operations, [](const Operation& operation) { return operation.op.empty(); });
}

}  // namespace vtakit::tflite
