#include "compiler/quantize/quantize.h"

#include <algorithm>
#include <cmath>

#include "compiler/frontend/onnx/export.h"
#include "compiler/frontend/source/source.h"
#include "compiler/ops/evaluate.h"
#include "compiler/passes/passes.h"
#include "compiler/quantize/prepare/prepare.h"
#include "compiler/quantize/probe.h"
#include "compiler/quantize/rounds.h"

namespace vtakit::quantize {
namespace {

// Imports with the sizes that the model leaves open on its first `open_axes` axes still open, and the others
// as in `sample`.
Graph import_with_open_axes(const ParsedModel& model, std::span<const Tensor> sample, size_t open_axes) {
  ImportOptions options;
  const std::vector<Value> inputs = model.inputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    Shape& shape = options.shapes[inputs[i].name] = sample[i].shape();
    if (model.declares_shape(i)) {
      std::copy_n(inputs[i].type.shape.begin(), std::min(open_axes, shape.size()), shape.begin());
    }
  }
  Graph graph = model.import(options);
  widen_16_bit_floats(graph);
  restore_floats(graph);
  simplify(graph);
  verify(with_sizes_of(sample, graph));
  return graph;
}

// The quantised model should take every shape that the original does, but some operators need fixed sizes.
Graph import_most_general(const ParsedModel& model, std::span<const Tensor> sample, Texts& notes) {
  try {
    return import_with_open_axes(model, sample, SIZE_MAX);
  } catch (const Error& reason) {
    notes.push_back(fmt::format(
        "Some of the model's symbolic sizes are now fixed, as in the calibration data: {}", reason.what()));
  }
  try {
    return import_with_open_axes(model, sample, 1);
  } catch (const Error&) {
    return import_with_open_axes(model, sample, 0);
  }
}

Bytes export_like(const ParsedModel& original, const Dataset& samples, Rewritten rewritten) {
  // A constant that is rounded like an activation is stored as its integers.
  Graph& graph = rewritten.graph;
  std::erase_if(graph.nodes, [&](const Node& node) {
    return node.op == "QuantizeLinear" && ops::try_fold(graph, node, ops::Folding::kKeepDequantize);
  });
  ExportOptions options{.least_opset = original.source().opset,
                        .metadata = original.source().metadata,
                        .four_bit_constants = rewritten.four_bit_constants};
  for (const auto& input : original.source().graph.inputs) options.symbols[input.name] = input.symbols;
  for (const auto& [key, value] : samples.properties()) options.metadata.properties[key] = value;
  return export_onnx(graph, options);
}

}  // namespace

Method method_named(std::string_view name) {
  if (name == "minmax") return Method::kMinMax;
  if (name == "percentile") return Method::kPercentile;
  require(name == "mse", "the calibration method is one of minmax, percentile and mse; not '{}'", name);
  return Method::kMse;
}

Result quantize(const ParsedModel& model, const Dataset& samples, const Options& options) {
  require(options.percentile > 50 && options.percentile <= 100,
          "the percentile must be above 50 and at most 100, not {}", options.percentile);
  require(options.min_snr_db.value_or(0) >= 0 && std::isfinite(options.min_snr_db.value_or(0)),
          "the least signal-to-noise ratio is in decibels, from 0 up; not {}",
          options.min_snr_db.value_or(0));
  require(options.activation_bits.value_or(8) == 8 || options.activation_bits == 16,
          "activations have 8 or 16 bits, not {}", options.activation_bits.value_or(8));
  require(options.weight_bits == 8 || options.weight_bits == 4, "weights have 8 or 4 bits, not {}",
          options.weight_bits);
  Bench bench(samples, options);
  Result result{.samples = samples.size()};
  Graph original = import_most_general(model, bench.first_sample(), result.notes);
  prepare(original, bench.first_sample(), options.float_layers);
  result.onnx = export_like(model, samples, quantize_to_goal(original, bench, result));
  std::ranges::move(describe_repairs(result), std::back_inserter(result.notes));
  return result;
}

}  // namespace vtakit::quantize
