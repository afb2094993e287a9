#include "compiler/quantize/calibration/tail.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "compiler/ops/evaluate.h"
#include "compiler/vta/capabilities/capabilities.h"

namespace vtakit::quantize {

Tail::Tail(const Graph& graph, const Uses& uses, ValueId start, Operands operands) : start_(start) {
  std::set<ValueId> reached;
  std::set<int> readers;
  const auto may_read = [&](ValueId id) {
    return operands == Operands::kAny || id == kNoValue || reached.contains(id) ||
           (graph.constant(id) != nullptr && graph.constant(id)->count() == 1);
  };
  size_t length = 0;
  for (ValueId last = start; !uses.is_output(last) && !uses.consumers(last).empty();) {
    reached.insert(last);
    readers.insert(uses.consumers(last).begin(), uses.consumers(last).end());
    const Node& node = graph.nodes[readers.extract(readers.begin()).value()];
    last = node.outputs[0];
    if (!placement::is_element_wise(node) || graph.type(last) != graph.type(start) ||
        !std::ranges::all_of(node.inputs, may_read)) {
      break;
    }
    nodes_.push_back(node);
    // All paths have met again.
    if (readers.empty()) length = nodes_.size();
  }
  nodes_.resize(length);
}

ValueId Tail::replay(Builder& build, ValueId input) const {
  std::map<ValueId, ValueId> copies{{start_, input}};
  for (Node node : nodes_) {
    for (ValueId& id : node.inputs) id = copies.contains(id) ? copies.at(id) : id;
    copies[node.outputs[0]] = build.add(node, 1)[0];
  }
  return copies.at(result());
}

Range Tail::telling_part(const Graph& graph, const Range& seen, Fate fate, int bits) const {
  constexpr int64_t kPoints = 2048;
  std::vector<float> points;
  for (int64_t k = 0; k < kPoints; ++k) {
    points.push_back(
        static_cast<float>(std::lerp(seen.min, seen.max, static_cast<double>(k) / (kPoints - 1))));
  }
  Graph function{.values = graph.values};
  Builder build(function);
  function.add_output("y", replay(build, function.add_input("x", {DType::kFloat32, {kPoints}})));
  const Tensor table = ops::evaluate(function, {Tensor::of({kPoints}, points)})[0];
  const std::span<const float> results = table.values<float>();
  if (!all_finite(results)) return seen;

  const auto [least, greatest] = std::ranges::minmax(results);
  const double span = double{greatest} - least;
  double slack = 0;
  if (fate == Fate::kRounded) slack = span / ((1 << bits) - 1) / 32;  // a small part of a step
  if (fate == Fate::kPassedOn) slack = 1e-5 * std::min(span, 1.0);
  const auto flat_points = [&](const auto& begin, const auto& end) {
    return std::find_if(begin, end, [&](double value) { return std::abs(value - *begin) > slack; }) - begin;
  };
  const int64_t first = flat_points(results.begin(), results.end()) - 1;
  const int64_t last = kPoints - flat_points(results.rbegin(), results.rend());
  return first < last ? Range{std::min(points[first], 0.0F), std::max(points[last], 0.0F)} : seen;
}

}  // namespace vtakit::quantize
