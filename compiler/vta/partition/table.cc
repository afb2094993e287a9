#include "compiler/vta/partition/table.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "compiler/ops/builder.h"
#include "compiler/ops/evaluate.h"

namespace vtakit::placement {
namespace {

// Keeps the search linear in the graph's size.
constexpr int kMaxChainNodes = 64;
constexpr double kEntryUnitsPerStep = 4096;

// What one of the chain's values is, for each input from the lowest up.
Tensor values_for_each_input(const Graph& graph, const Chain& chain, ValueId wanted) {
  const DType input_type = graph.type(chain.input).dtype;
  const accel::IntType index_type = device_type(input_type);
  std::vector<int32_t> inputs(index_type.count());
  std::iota(inputs.begin(), inputs.end(),
            static_cast<int32_t>(index_type.min() + storage_offset(input_type)));

  Graph function;
  Builder build(function);
  const ValueId index = function.add_input("x", {DType::kInt32, {index_type.count()}});
  std::map<ValueId, ValueId> copies{
      {kNoValue, kNoValue},
      {chain.input, build.add("Cast", {index}, {{"to", static_cast<int64_t>(input_type)}})}};
  for (const int position : chain.nodes) {
    Node node = graph.nodes[position];
    const ValueId output = node.outputs[0];
    for (ValueId& input : node.inputs) {
      input = copies.contains(input) ? copies.at(input) : build.constant(graph.constant(input)->reshaped({}));
    }
    if (is_conversion(node)) node.attributes.erase("axis");
    copies[output] = build.add(std::move(node), 1)[0];
  }
  function.add_output("y", copies.at(wanted));
  return ops::evaluate(function, {Tensor::of({index_type.count()}, inputs)})[0];
}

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
        if (graph.constant(input) == nullptr) nodes.insert(uses.producer(input));
      } else if (type.shape == shape) {
        open.emplace(uses.producer(input), input);
      } else {
        return std::nullopt;
      }
    }
    if (open.empty()) break;
    const auto [producer, latest] = open.extract(std::prev(open.end())).value();
    if (open.empty() && is_device_integer(graph.type(latest).dtype))
      return Chain{latest, {nodes.begin(), nodes.end()}};
    index = producer;
  }
  return std::nullopt;
}

std::vector<accel::Stage> tabulate(const Constants& constants, const Chain& chain) {
  const Graph& graph = constants.graph();
  const Node& last = graph.nodes[chain.nodes.back()];
  const DType input_type = graph.type(chain.input).dtype;
  accel::Lookup table{.index_type = device_type(input_type)};
  if (is_8_bit(input_type)) {
    const Tensor results = values_for_each_input(graph, chain, last.outputs[0]);
    table.type = device_type(results.dtype());
    for (int64_t entry = 0; entry < results.count(); ++entry)
      table.entries.push_back(static_cast<int32_t>(results.as_int(entry) - storage_offset(results.dtype())));
    return {std::move(table)};
  }

  const accel::Quantize rounding = constants.rounding(last);
  const accel::Quantization fine{rounding.quantization.scale / kEntryUnitsPerStep};
  const Tensor results = values_for_each_input(graph, chain, last.inputs[0]);
  table.type = accel::kInt32;
  for (int64_t entry = 0; entry < results.count(); ++entry) {
    const double units = accel::Quantize{fine, table.type}.apply(results.as_double(entry), {});
    if (std::isnan(units)) refuse("its function is not a number for some inputs");
    table.entries.push_back(static_cast<int32_t>(std::lround(units)));
  }
  return {std::move(table), accel::Dequantize{fine}, rounding};
}

}  // namespace vtakit::placement
