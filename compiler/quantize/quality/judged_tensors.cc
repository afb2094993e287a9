#include "compiler/quantize/quality/judged_tensors.h"

#include <set>

#include "compiler/quantize/dependence.h"
#include "compiler/quantize/filters.h"
#include "compiler/quantize/plan.h"

namespace vtakit::quantize {
namespace {

// What follows from a selection that is made after the last product.
std::set<ValueId> selected_values(const Graph& graph) {
  const std::set<ValueId> before_a_product = values_before(graph, is_product);
  return values_after(graph, [&](const Node& node) {
    return is_one_of(node, {"ArgMax", "ArgMin", "Hardmax", "NonMaxSuppression", "TopK"}) &&
           !holds_any(before_a_product, node.outputs);
  });
}

// Models put an output's channels second or last. A picture has fewer of them than columns, and its columns
// are not judged apart, since a black border hardly varies.
Ints channel_axes(const Shape& shape) {
  const int64_t last = std::ssize(shape) - 1;
  if (last < 2 || (last == 2 && shape[1] == 1)) return {last};
  if (last != 3) return {1, last};
  return {shape[2] == shape[3] || shape[1] <= shape[3] ? 1 : last};
}

}  // namespace

std::vector<JudgedTensor> judged_tensors(const Graph& graph) {
  const Uses uses(graph);
  const std::set<ValueId> selected = selected_values(graph);
  std::vector<JudgedTensor> judged;
  for (size_t output = 0; output < graph.outputs.size(); ++output) {
    std::set<ValueId> seen;
    for (std::vector pending{graph.outputs[output]}; !pending.empty();) {
      const ValueId id = pending.back();
      pending.pop_back();
      if (id == kNoValue || uses.producer(id) == Uses::kNoNode || !seen.insert(id).second) continue;
      const TensorType& type = graph.type(id);
      if (type.dtype == DType::kFloat32 && type.is_static() && !selected.contains(id)) {
        if (element_count(type.shape) == 0) continue;
        for (const int64_t axis : channel_axes(type.shape)) judged.push_back({output, id, axis});
      } else {
        const std::vector<ValueId>& inputs = graph.nodes[uses.producer(id)].inputs;
        pending.insert(pending.end(), inputs.begin(), inputs.end());
      }
    }
  }
  return judged;
}

}  // namespace vtakit::quantize
