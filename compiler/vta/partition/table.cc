#include "compiler/vta/partition/table.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/ops/builder.h"
#include "compiler/ops/evaluate.h"

namespace vtakit::placement {
namespace {

// Keeps the search linear in the graph's size.
constexpr int kMaxChainNodes = 64;

}  // namespace

std::optional<Chain> element_wise_chain(const Graph& graph, const Uses& uses, const Constants& constants,
                                        int last_node) {
  const Shape& shape = graph.type(graph.nodes[last_node].outputs[0]).shape;
  // The values that the nodes so far read, by producer. The latest is replaced by its inputs until one is
  // left.
  std::set<std::pair<int, ValueId>> open;
  std::set<int> nodes;
  for (int index = last_node; std::ssize(nodes) < kMaxChainNodes;) {
    if (index == Uses::kNoNode || !is_element_wise(graph.nodes[index])) break;
    nodes.insert(index);
    for (const ValueId input : graph.nodes[index].inputs) {
      if (input == kNoValue) continue;
      const TensorType& type = graph.type(input);
      if (!type.is_static()) return std::nullopt;
      if (constants.contains(input) && element_count(type.shape) == 1) {
        if (!graph.constant(input)) nodes.insert(uses.producer(input));
      } else if (type.shape == shape) {
        open.emplace(uses.producer(input), input);
      } else {
        return std::nullopt;
      }
    }
    if (open.empty()) break;
    const auto [producer, latest] = open.extract(std::prev(open.end())).value();
    if (open.empty() && is_8_bit(graph.type(latest).dtype))
      return Chain{latest, {nodes.begin(), nodes.end()}};
    index = producer;
  }
  return std::nullopt;
}

accel::Lookup tabulate(const Graph& graph, const Chain& chain) {
  accel::Lookup table;
  const int64_t count = table.index_type.count();
  const DType input_type = graph.type(chain.input).dtype;
  Graph function;
  Builder build(function);
  std::map<ValueId, ValueId> copies{{kNoValue, kNoValue},
                                    {chain.input, function.add_input("x", {input_type, {count}})}};
  ValueId result = kNoValue;
  for (const int index : chain.nodes) {
    Node node = graph.nodes[index];
    const ValueId output = node.outputs[0];
    for (ValueId& input : node.inputs) {
      input = copies.contains(input) ? copies.at(input) : build.constant(graph.constant(input)->reshaped({}));
    }
    if (is_conversion(node)) node.attributes.erase("axis");
    result = copies[output] = build.add(std::move(node), 1)[0];
  }
  function.add_output("y", result);

  Tensor inputs(input_type, {count});
  for (int entry = 0; entry < count; ++entry) {
    inputs.bytes()[entry] =
        static_cast<std::byte>(table.index_type.min() + entry + storage_offset(input_type));
  }
  const Tensor outputs = ops::evaluate(function, {inputs})[0];
  for (int entry = 0; entry < count; ++entry) {
    table.entries.push_back(static_cast<int32_t>(outputs.as_int(entry) - storage_offset(outputs.dtype())));
  }
  return table;
}

}  // namespace vtakit::placement
