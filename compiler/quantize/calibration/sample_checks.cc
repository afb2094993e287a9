#include "compiler/quantize/calibration/sample_checks.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/quantize/calibration/range.h"
#include "compiler/quantize/probe.h"

namespace vtakit::quantize {
namespace {

std::optional<int64_t> first_non_number(const Tensor& tensor) {
  for (int64_t i = 0; i < tensor.count(); ++i) {
    if (!std::isfinite(tensor.as_double(i))) return i;
  }
  return std::nullopt;
}

std::string_view name_of_non_number(double value) { return std::isnan(value) ? "NaN" : "infinity"; }

// Follows what is no number from `id` back to the node that first computes it.
[[noreturn]] void fail_at_origin(const Graph& graph, std::span<const Tensor> sample, ValueId id) {
  std::set<ValueId> watched;
  for (const Node& node : graph.nodes) {
    for (const ValueId result : node.outputs) {
      if (result != kNoValue && graph.type(result).dtype == DType::kFloat32) watched.insert(result);
    }
  }
  const std::map<ValueId, Tensor> tensors = Probe(graph, watched, 1).run(sample);
  const auto is_spoilt = [&](ValueId each) {
    return tensors.contains(each) && !all_finite(tensors.at(each).values<float>());
  };
  const Uses uses(graph);
  for (;;) {
    const Node& node = graph.nodes[uses.producer(id)];
    const auto input = std::ranges::find_if(node.inputs, is_spoilt);
    if (input == node.inputs.end()) {
      const Tensor& tensor = tensors.at(id);
      fail("the float model computes {} in {}; check the weights, and the scaling of the calibration data",
           name_of_non_number(tensor.as_double(first_non_number(tensor).value_or(0))), describe(node));
    }
    id = *input;
  }
}

}  // namespace

// One input that never varies, such as a recurrent network's first state, is fine as long as another does.
void check_samples(const Dataset& samples) {
  std::map<size_t, double> first_values;
  for (int64_t index = 0; index < samples.size(); ++index) {
    const std::vector<Tensor> sample = samples.sample(index);
    for (size_t input = 0; input < sample.size(); ++input) {
      for (int64_t i = 0; i < sample[input].count(); ++i) {
        const double value = sample[input].as_double(i);
        if (value != first_values.try_emplace(input, value).first->second) return;
      }
    }
  }
  require(!first_values.empty(), "{}: the calibration data is empty", samples.origin(0));
  fail("{}: the calibration data is constant: every value is {}; give inputs like those in real use",
       samples.origin(0), first_values.begin()->second);
}

void check_result(const Graph& graph, std::span<const Tensor> sample, ValueId id, const Tensor& result) {
  const std::span<const float> values = result.values<float>();
  // Minus infinity is how a model masks a logit.
  if (std::ranges::all_of(values, [](float value) { return value < HUGE_VALF; })) return;
  for (size_t input = 0; input < sample.size(); ++input) {
    if (const std::optional<int64_t> element = first_non_number(sample[input])) {
      fail("the calibration data for input '{}' holds {} at element {}; remove or repair that sample",
           graph.values[graph.inputs[input]].name, name_of_non_number(sample[input].as_double(*element)),
           *element);
    }
  }
  fail_at_origin(graph, sample, id);
}

}  // namespace vtakit::quantize
