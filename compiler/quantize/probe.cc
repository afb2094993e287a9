#include "compiler/quantize/probe.h"

#include <algorithm>
#include <utility>

#include "compiler/ops/evaluate.h"
#include "compiler/ops/operators.h"
#include "compiler/pipeline/compile.h"

namespace vtakit::quantize {
namespace {

runtime::Module compile_with_outputs(Graph graph, const std::vector<ValueId>& outputs) {
  graph.outputs.clear();
  graph.output_names.clear();
  for (const ValueId id : outputs) graph.add_output(std::to_string(id), id);
  return compile(std::move(graph), {.use_accelerator = false});
}

}  // namespace

Graph with_sizes_of(std::span<const Tensor> sample, Graph graph) {
  for (size_t i = 0; i < sample.size(); ++i) graph.values[graph.inputs[i]].type.shape = sample[i].shape();
  for (Node& node : std::exchange(graph.nodes, {})) {
    const bool folded = with_context(describe(node), [&] {
      const std::vector<TensorType> types = ops::infer_types(graph, node);
      for (size_t k = 0; k < types.size(); ++k) {
        // The importer may know sizes that the operator alone does not.
        if (types[k].is_static()) graph.values[node.outputs[k]].type = types[k];
      }
      return ops::try_fold(graph, node, ops::Folding::kKeepDequantize);
    });
    if (!folded) graph.nodes.push_back(std::move(node));
  }
  return graph;
}

Probe::Probe(Graph graph, const std::set<ValueId>& watched, int threads)
    : watched_(watched.begin(), watched.end()),
      module_(compile_with_outputs(std::move(graph), watched_)),
      session_(module_, {.threads = threads}) {}

std::map<ValueId, Tensor> Probe::run(std::span<const Tensor> sample) {
  const std::vector<Tensor> outputs = session_.run(sample);
  std::map<ValueId, Tensor> tensors;
  for (size_t k = 0; k < outputs.size(); ++k) tensors[watched_[k]] = outputs[k];
  return tensors;
}

void for_each_sample(const Dataset& samples, std::string_view pass, const Progress& progress,
                     const std::function<void(std::span<const Tensor>)>& visit, int64_t most) {
  const int64_t count = std::min(samples.size(), most);
  if (progress) progress(pass, 0, count);
  for (int64_t done = 0; done < count; ++done) {
    const int64_t index = (2 * done + 1) * samples.size() / (2 * count);
    const std::vector<Tensor> sample = samples.sample(index);
    with_context(samples.origin(index), [&] { visit(sample); });
    if (progress) progress(pass, done + 1, count);
  }
}

}  // namespace vtakit::quantize
